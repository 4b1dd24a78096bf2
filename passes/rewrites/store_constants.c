/* A Constant node is a weight in all but form. */
#include "passes/pass.h"

static const char *store_constant(struct rewriter *rw, struct node *node)
{
	const struct tensor *tensor = rw_constant(rw, node->out[0]);

	/* The node gives a dense tensor, and a sparse weight would have another type. */
	if (!tensor || tensor->storage == STORED_SPARSE || !rw_can_store(rw, node))
		return NULL;
	rw_replace_with_constants(rw, node, &tensor);
	return "a Constant can be a stored tensor";
}

const struct pass pass_store_constants = {
	.name = "store-constants",
	.summary = "turn Constant nodes into stored tensors",
	.match = OPS(OP_CONSTANT),
	.rewrite = store_constant,
};
