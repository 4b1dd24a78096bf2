/* HardSwish is x * HardSigmoid(x) with a slope of a sixth, or x * Clip(x + 3, 0, 6) / 6. */
#include "passes/rewrites/gate.h"

enum {
	FIRST_HARD_SWISH_OPSET = 14
};

static bool is_hard_swish(struct rewriter *rw, const struct gated *gated)
{
	const struct node *sigmoid = sole_producer(rw, gated->gate, OP_HARD_SIGMOID);
	const struct node *clip = sole_producer(rw, gated->gate, OP_CLIP);
	double low, high;

	if (sigmoid)
		return sigmoid->in[0] == gated->x && gated->factor == 1 &&
		       is_near(gated->dtype, attr_float(node_attr(sigmoid, "alpha"), 0.2),
			       1.0 / 6) &&
		       attr_float(node_attr(sigmoid, "beta"), 0.5) == 0.5;
	return clip && constant_number(rw, node_input(clip, 1), 1, &low) && low == 0 &&
	       constant_number(rw, node_input(clip, 2), 1, &high) && high > 0 &&
	       is_near(gated->dtype, gated->factor * high, 1) &&
	       is_polynomial(rw, gated, clip->in[0], gated->x,
			     (struct polynomial){ { high / 2, high / 6 } });
}

static const char *fuse_hard_swish(struct rewriter *rw, struct node *node)
{
	struct gated gated;

	if (node->type->opset < FIRST_HARD_SWISH_OPSET || !match_gated(rw, is_hard_swish, &gated))
		return NULL;
	rw_replace_node(rw, node, 1, (struct new_node){ OP_HARD_SWISH, VALUES(gated.x) });
	return "these nodes spell out HardSwish";
}

const struct pass pass_fuse_hard_swish = {
	.name = "fuse-hard-swish",
	.summary = "make one HardSwish of its formula, from opset 14",
	.match = OPS(OP_MUL, OP_DIV),
	.rewrite = fuse_hard_swish,
};
