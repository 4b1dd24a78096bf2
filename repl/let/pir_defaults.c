#include "repl/let/pir_defaults.h"
#include "ir/graph/words.h"

#include <glib.h>

#define WINDOW "strides=[1, 1], paddings=[0, 0], padding_algorithm=EXPLICIT, data_format=NCHW"

static const struct {
	const char *ops;
	const char *arguments;
} defaults[] = {
	{ "addmm baddbmm", "beta=1, alpha=1" },
	{ "all amax amin any max mean min", "axis=[], keepdim=false" },
	{ "argmax argmin", "axis=-1, keepdims=false, flatten=false, dtype=int64" },
	{ "argsort", "axis=-1, descending=false, stable=false" },
	{ "batch_norm", "is_test=true, momentum=0.9, epsilon=1e-5, data_format=NCHW, "
			"use_global_stats=true, trainable_statistics=false" },
	{ "celu elu", "alpha=1" },
	{ "channel_shuffle pixel_shuffle pixel_unshuffle", "data_format=NCHW" },
	{ "concat index_add index_select split split_with_num stack unbind", "axis=0" },
	{ "conv2d depthwise_conv2d", WINDOW ", dilations=[1, 1], groups=1" },
	{ "conv2d_transpose depthwise_conv2d_transpose",
	  WINDOW ", dilations=[1, 1], groups=1, output_padding=[], output_size=[]" },
	{ "cumsum", "axis=-1, flatten=false, exclusive=false, reverse=false" },
	{ "embedding", "padding_idx=-1, sparse=false" },
	{ "flatten", "start_axis=0, stop_axis=-1" },
	{ "full full_with_tensor", "dtype=float32" },
	{ "full_like", "dtype=\"Undefined(ALL_DTYPE)\"" },
	{ "gather", "axis=0" },
	{ "gelu", "approximate=false" },
	{ "group_norm", "epsilon=1e-5, data_format=NCHW" },
	{ "hardshrink softshrink", "threshold=0.5" },
	{ "hardsigmoid", "slope=0.2, offset=0.5" },
	{ "instance_norm", "epsilon=1e-5" },
	{ "layer_norm", "epsilon=1e-5, begin_norm_axis=1" },
	{ "leaky_relu", "negative_slope=0.02" },
	{ "log_softmax softmax", "axis=-1" },
	{ "logsumexp prod", "axis=[], keepdim=false, reduce_all=false" },
	{ "matmul", "transpose_x=false, transpose_y=false" },
	{ "pool2d", WINDOW ", ceil_mode=false, exclusive=true, pooling_type=max, "
			   "global_pooling=false, adaptive=false" },
	{ "prelu", "data_format=NCHW, mode=all" },
	{ "round", "decimals=0" },
	{ "scale", "scale=1, bias=0, bias_after_scale=true" },
	{ "slice", "infer_flags=[], decrease_axis=[]" },
	{ "softplus", "beta=1, threshold=20" },
	{ "sum", "axis=[], dtype=\"Undefined(ALL_DTYPE)\", keepdim=false" },
	{ "topk", "axis=-1, largest=true, sorted=true" },
	{ "tril triu", "diagonal=0" },
};

const char *pir_defaults(const char *op)
{
	for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
		if (has_word(defaults[i].ops, op))
			return defaults[i].arguments;
	return "";
}
