/* At inference a BatchNormalization scales and shifts each channel, which the layer before can do.
 */
#include <math.h>

#include "passes/rewrites/channels.h"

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

	if (!is_inference(norm) || !find_layer(rw, norm->in[0], &layer))
		return NULL;
	g_autofree double *scale = channel_vector(rw, &layer, norm->in[1]);
	g_autofree double *shift = channel_vector(rw, &layer, norm->in[2]);
	g_autofree double *mean = channel_vector(rw, &layer, norm->in[3]);
	g_autofree double *variance = channel_vector(rw, &layer, norm->in[4]);
	double epsilon = attr_float(node_attr(norm, "epsilon"), 1e-5F);

	if (!scale || !shift || !mean || !variance)
		return NULL;
	for (int64_t c = 0; c < layer.channels; c++) {
		scale[c] /= sqrt(variance[c] + epsilon);
		shift[c] -= mean[c] * scale[c];
	}
	return absorb_into_layer(rw, &layer, scale, shift)
		       ? "the weight and the bias take over the BatchNormalization"
		       : NULL;
}

const struct pass pass_fuse_conv_batchnorm = {
	.name = "fuse-conv-batchnorm",
	.summary = "fold a BatchNormalization into the Conv, ConvTranspose or Gemm before it",
	.match = OPS(OP_BATCH_NORMALIZATION),
	.rewrite = fuse_conv_batchnorm,
};
