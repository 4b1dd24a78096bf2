/* An Identity, or Paddle's assign, is needed only to give a block's result a value of its own. */
#include "passes/pass.h"

static const char *eliminate_identity(struct rewriter *rw, struct node *node)
{
	if (node->op == OP_EXPANDED &&
	    (strcmp(node->type->name, "assign") != 0 || node->n_in != 1 || node->n_out != 1))
		return NULL;
	if (node_is_unused(node))
		edit_remove_node(rw->graph, node);
	else if (rw_can_replace(node->out[0], node->in[0]))
		rw_replace(rw, node->out[0], node->in[0]);
	else
		return NULL;
	return "an Identity changes nothing";
}

const struct pass pass_eliminate_identity = {
	.name = "eliminate-identity",
	.summary = "remove Identity nodes",
	.match = OPS(OP_IDENTITY, OP_EXPANDED),
	.knows_paddle = true,
	.rewrite = eliminate_identity,
};
