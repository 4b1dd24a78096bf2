/* An If whose condition is the same in every run gives way to the branch that it takes. */
#include "passes/inline.h"
#include "passes/pass.h"
#include "passes/rewrites/torch_simplify.h"

static const char *fold_if(struct rewriter *rw, struct node *node)
{
	if (node->op == OP_PRIM_IF)
		return torch_fold_if(rw, node);
	bool holds;

	if (!rw_known_condition(rw, node_input(node, 0), &holds))
		return NULL;
	const struct block *branch =
		attr_block(node_attr(node, holds ? "then_branch" : "else_branch"));

	if (!branch || !can_inline(rw, node, branch))
		return NULL;
	inline_block(rw, node, branch);
	return holds ? "the condition always holds" : "the condition never holds";
}

const struct pass pass_fold_if = {
	.name = "fold-if",
	.summary = "replace an If whose condition is known by its branch",
	.match = OPS(OP_IF, OP_PRIM_IF),
	.knows_paddle = true,
	.rewrite = fold_if,
	.begin = inliner_new,
	.end = inliner_free,
};
