/* Permutations compose, and Gemm can transpose its operands itself. */
#include "passes/rewrites/movement.h"

static const char *merge_pair(struct rewriter *rw, struct node *outer)
{
	const struct node *inner = rw_producer(rw, outer->in[0], OP_TRANSPOSE);
	struct ints first, second;

	if (!inner || node_is_unused(outer) || !transpose_perm(rw, inner, &first) ||
	    !transpose_perm(rw, outer, &second) || first.count != second.count)
		return NULL;
	for (int i = 0; i < second.count; i++)
		second.at[i] = first.at[second.at[i]];
	if (perm_is_identity(&second)) {
		rw_replace(rw, outer->out[0], inner->in[0]);
		return "the second Transpose undoes the first";
	}
	rw_set_input(rw, outer, 0, inner->in[0]);
	rw_set_attr(rw, outer, rw_attr_ints(rw, "perm", second.at, second.count));
	return "two Transposes are one";
}

static const char *merge_into_gemm(struct rewriter *rw, struct node *gemm)
{
	static const char *const flags[] = { "transA", "transB" };

	for (uint32_t i = 0; i < G_N_ELEMENTS(flags); i++) {
		const struct node *transpose = rw_producer(rw, gemm->in[i], OP_TRANSPOSE);
		struct ints perm;

		if (!transpose || !transpose_perm(rw, transpose, &perm) || perm.count != 2 ||
		    perm_is_identity(&perm))
			continue;
		rw_set_input(rw, gemm, i, transpose->in[0]);
		rw_set_attr(rw, gemm,
			    rw_attr_int(rw, flags[i], !attr_int(node_attr(gemm, flags[i]), 0)));
		return "Gemm can transpose its operand";
	}
	return NULL;
}

static const char *merge_transposes(struct rewriter *rw, struct node *node)
{
	return node->op == OP_GEMM ? merge_into_gemm(rw, node) : merge_pair(rw, node);
}

const struct pass pass_merge_transposes = {
	.name = "merge-transposes",
	.summary = "merge a Transpose into the next Transpose or Gemm",
	.match = OPS(OP_TRANSPOSE, OP_GEMM),
	.rewrite = merge_transposes,
};
