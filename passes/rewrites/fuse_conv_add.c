/* A constant that is added to each channel of a layer's output belongs in its bias. */
#include "passes/rewrites/channels.h"

static const char *fuse_conv_add(struct rewriter *rw, struct node *node)
{
	int side = node->op == OP_ADD && rw_constant(rw, node->in[0]);
	struct layer layer;

	if (!find_layer(rw, node->in[side], &layer))
		return NULL;
	g_autofree double *shift = channel_operand(rw, &layer, node->in[!side]);

	for (int64_t c = 0; shift && node->op == OP_SUB && c < layer.channels; c++)
		shift[c] = -shift[c];
	return shift && absorb_into_layer(rw, &layer, NULL, shift)
		       ? "the bias takes over a constant for each channel"
		       : NULL;
}

const struct pass pass_fuse_conv_add = {
	.name = "fuse-conv-add",
	.summary = "fold a constant that is added to each channel into the bias",
	.match = OPS(OP_ADD, OP_SUB),
	.rewrite = fuse_conv_add,
};
