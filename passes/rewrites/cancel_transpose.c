/* Two Transposes whose permutations cancel leave the data as it was. */
#include "passes/pass.h"

static const char *cancel_transpose(struct rewriter *rw, struct node *outer)
{
	const struct node *inner = rw_producer(rw, outer->in[0], OP_TRANSPOSE);
	const struct attr *second = node_attr(outer, "perm");
	const struct attr *first = inner ? node_attr(inner, "perm") : NULL;

	if (!first || !second || first->kind != ATTR_INT || second->kind != ATTR_INT ||
	    first->count != second->count)
		return NULL;
	for (uint32_t i = 0; i < second->count; i++)
		if ((uint64_t)second->ints[i] >= first->count || first->ints[second->ints[i]] != i)
			return NULL;
	rw_replace(rw, outer->out[0], inner->in[0]);
	return "the second Transpose undoes the first";
}

const struct pass pass_cancel_transpose = {
	.name = "cancel-transpose",
	.summary = "drop a Transpose that undoes the one before it",
	.match = OPS(OP_TRANSPOSE),
	.rewrite = cancel_transpose,
};
