/*
 * At inference a BatchNormalization scales and shifts each channel, which the layer before can do.
 */
#include "passes/rewrites/channels.h"
#include "passes/rewrites/paddle_simplify.h"

static bool is_inference(const struct node *norm)
{
	for (uint32_t i = 1; i < norm->n_out; i++)
		if (norm->out[i])
			return false;
	return !attr_int(node_attr(norm, "training_mode"), 0) &&
	       attr_int(node_attr(norm, "spatial"), 1);
}

static const char *fuse_conv_batchnorm(struct rewriter *rw, struct node *norm)
{
	struct layer layer;
	g_autofree double *scale = NULL, *shift = NULL;

	if (norm->op == OP_EXPANDED)
		return paddle_fuse_conv_batchnorm(rw, norm);
	if (!is_inference(norm) || !find_layer(rw, norm->in[0], &layer) ||
	    !normalization_by_channel(rw, &layer, norm, norm->in + 1, &scale, &shift))
		return NULL;
	return absorb_into_layer(rw, &layer, scale, shift)
		       ? "the weight and the bias take over the BatchNormalization"
		       : NULL;
}

const struct pass pass_fuse_conv_batchnorm = {
	.name = "fuse-conv-batchnorm",
	.summary = "fold a BatchNormalization into the Conv, ConvTranspose or Gemm before it",
	.match = OPS(OP_BATCH_NORMALIZATION, OP_EXPANDED),
	.knows_paddle = true,
	.rewrite = fuse_conv_batchnorm,
};
