/* A constant that multiplies each channel of a layer's output belongs in its weight and bias. */
#include "passes/rewrites/channels.h"

static const char *fuse_conv_mul(struct rewriter *rw, struct node *node)
{
	int side = node->op == OP_MUL && rw_constant(rw, node->in[0]);
	struct layer layer;

	if (!find_layer(rw, node->in[side], &layer))
		return NULL;
	g_autofree double *scale = channel_operand(rw, &layer, node->in[!side]);

	for (int64_t c = 0; scale && node->op == OP_DIV && c < layer.channels; c++)
		scale[c] = 1 / scale[c];
	return scale && absorb_into_layer(rw, &layer, scale, NULL)
		       ? "the weight takes over a factor for each channel"
		       : NULL;
}

const struct pass pass_fuse_conv_mul = {
	.name = "fuse-conv-mul",
	.summary = "fold a constant that multiplies each channel into the weight",
	.match = OPS(OP_MUL, OP_DIV),
	.rewrite = fuse_conv_mul,
};
