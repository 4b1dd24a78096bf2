/* A Concat can take the operands of one that feeds it along the same axis. */
#include "passes/rewrites/movement.h"

static int64_t axis_of(struct rewriter *rw, const struct node *node)
{
	int64_t axis = attr_int(node_attr(node, "axis"), node->op == OP_CONCAT);
	int rank = axis < 0 ? rw_shape(rw, node->in[0]).count : -1;

	return rank > 0 ? axis + rank : axis;
}

/* Whether the operands are all the parts of one Split, in order. */
static const struct node *rejoined_split(struct rewriter *rw, const struct node *concat)
{
	const struct node *split = rw_producer(rw, concat->in[0], OP_SPLIT);

	if (!split || split->n_out != concat->n_in || axis_of(rw, split) != axis_of(rw, concat))
		return NULL;
	return memcmp(split->out, concat->in, concat->n_in * sizeof(*concat->in)) ? NULL : split;
}

static const char *merge_concats(struct rewriter *rw, struct node *outer)
{
	const struct node *split = node_is_unused(outer) ? NULL : rejoined_split(rw, outer);
	g_autoptr(GPtrArray) operands = g_ptr_array_new();
	bool merged = false;

	if (split) {
		rw_replace(rw, outer->out[0], split->in[0]);
		return "the Concat undoes the Split";
	}
	for (uint32_t i = 0; i < outer->n_in; i++) {
		const struct node *inner = rw_producer(rw, outer->in[i], OP_CONCAT);

		if (inner && inner->block == outer->block && inner->n_in < MAX_FAN &&
		    value_has_one_use(outer->in[i]) && axis_of(rw, inner) == axis_of(rw, outer)) {
			for (uint32_t k = 0; k < inner->n_in; k++)
				g_ptr_array_add(operands, inner->in[k]);
			merged = true;
		} else {
			g_ptr_array_add(operands, outer->in[i]);
		}
	}
	if (!merged)
		return NULL;
	replace_inputs(rw->graph, outer, operands);
	return "two Concats along one axis are one";
}

const struct pass pass_merge_concats = {
	.name = "merge-concats",
	.summary = "merge a Concat with the Concat or Split before it",
	.match = OPS(OP_CONCAT),
	.rewrite = merge_concats,
};
