/* Gelu is x * (1 + erf(x / sqrt(2))) / 2, or the same with the tanh of a cubic in place of erf. */
#include "passes/rewrites/gate.h"

enum {
	FIRST_GELU_OPSET = 20
};

#define ROOT_OF_2_OVER_PI 0.7978845608028654

static const struct polynomial erf_argument = { { 0, 1 / G_SQRT2 } };
static const struct polynomial tanh_argument = { { 0, ROOT_OF_2_OVER_PI, 0,
						   ROOT_OF_2_OVER_PI * 0.044715 } };

static bool has_curve(struct rewriter *rw, const struct gated *gated, enum op op,
		      struct polynomial argument)
{
	const struct node *curve = sole_producer(rw, strip_constants(rw, gated->gate), op);
	double half = 0.5 / gated->factor;

	return curve && half > 0 && half <= 1 &&
	       is_polynomial(rw, gated, gated->gate, curve->out[0],
			     (struct polynomial){ { half, half } }) &&
	       is_polynomial(rw, gated, curve->in[0], gated->x, argument);
}

static bool is_gelu(struct rewriter *rw, const struct gated *gated)
{
	return has_curve(rw, gated, OP_ERF, erf_argument) ||
	       has_curve(rw, gated, OP_TANH, tanh_argument);
}

static const char *fuse_gelu(struct rewriter *rw, struct node *node)
{
	struct gated gated;

	if (node->type->opset < FIRST_GELU_OPSET || !match_gated(rw, is_gelu, &gated))
		return NULL;
	bool is_exact = rw_producer(rw, strip_constants(rw, gated.gate), OP_ERF);

	node = rw_replace_node(rw, node, 1, (struct new_node){ OP_GELU, VALUES(gated.x) });
	if (is_exact)
		return "these nodes spell out Gelu";
	rw_set_attr(rw, node, rw_attr_string(rw, "approximate", "tanh"));
	return "these nodes spell out Gelu's approximation by tanh";
}

const struct pass pass_fuse_gelu = {
	.name = "fuse-gelu",
	.summary = "make one Gelu of its formula, from opset 20",
	.match = OPS(OP_MUL, OP_DIV),
	.rewrite = fuse_gelu,
};
