/* A reduction can keep the axes that an Unsqueeze would put back. */
#include "passes/rewrites/fusion.h"

static uint64_t reduced_axes(struct rewriter *rw, const struct node *node, int rank)
{
	struct ints axes = { 1, { attr_int(node_attr(node, "axis"), 0) } };

	if (node->op != OP_ARG_MAX && node->op != OP_ARG_MIN &&
	    !optional_list(rw, node, "axes", 1, &axes))
		return 0;
	return axes_as_bits(&axes, rank);
}

static const char *fuse_reduce_unsqueeze(struct rewriter *rw, struct node *unsqueeze)
{
	const struct node *producer = unsqueeze->in[0]->producer;
	struct ints axes;

	/* Only reductions have this attribute, and they keep their axes without it. */
	if (!producer || attr_int(node_attr(producer, "keepdims"), 1) ||
	    node_traits(producer)->family != FAMILY_POOL ||
	    !sole_producer(rw, unsqueeze->in[0], producer->op) ||
	    !optional_list(rw, unsqueeze, "axes", 1, &axes))
		return NULL;
	int rank = rw_fact(rw, producer->in[0])->shape.count;
	uint64_t reduced = reduced_axes(rw, producer, rank);

	if (!reduced || reduced != axes_as_bits(&axes, rank))
		return NULL;
	struct node *kept = rw_replace_node(rw, unsqueeze, 1,
					    (struct new_node){ producer->op, INPUTS_OF(producer),
							       ATTRS_OF(producer), producer });

	rw_set_attr(rw, kept, rw_attr_int(rw, "keepdims", 1));
	return "the reduction can keep the axes that the Unsqueeze puts back";
}

const struct pass pass_fuse_reduce_unsqueeze = {
	.name = "fuse-reduce-unsqueeze",
	.summary = "let a reduction keep the axes that an Unsqueeze puts back",
	.match = OPS(OP_UNSQUEEZE),
	.rewrite = fuse_reduce_unsqueeze,
};
