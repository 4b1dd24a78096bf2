#include "passes/why/torch_options.h"

#include "ir/graph/effects.h"

enum {
	MAX_PLACES = 9
};

#define AXIS "dim"
#define CONV                                                                                       \
	{                                                                                          \
		[3] = "stride", "padding", "dilation", "groups"                                    \
	}
#define CONV_TRANSPOSE                                                                             \
	{                                                                                          \
		[3] = "stride", "padding", "output_padding", "groups", "dilation"                  \
	}
#define AVG_POOL                                                                                   \
	{                                                                                          \
		[1] = "kernel_size", "stride", "padding", "ceil_mode"                              \
	}
#define MAX_POOL                                                                                   \
	{                                                                                          \
		[1] = "kernel_size", "stride", "padding", "dilation", "ceil_mode"                  \
	}

/* By place. TorchScript passes all of them without names. */
static const char *const names[OP_COUNT][MAX_PLACES] = {
	[OP_ATEN_AVG_POOL1D] = AVG_POOL,
	[OP_ATEN_AVG_POOL2D] = AVG_POOL,
	[OP_ATEN_AVG_POOL3D] = AVG_POOL,
	[OP_ATEN_CAT] = { [1] = AXIS },
	[OP_ATEN_CHUNK] = { [1] = "chunks", AXIS },
	[OP_ATEN_CONV1D] = CONV,
	[OP_ATEN_CONV2D] = CONV,
	[OP_ATEN_CONV3D] = CONV,
	[OP_ATEN_CONVOLUTION] = { [3] = "stride",
				  "padding",
				  "dilation",
				  "transposed",
				  "output_padding",
				  "groups" },
	[OP_ATEN_CONVOLUTION_MODE] = CONV,
	[OP_ATEN_CONV_TRANSPOSE1D] = CONV_TRANSPOSE,
	[OP_ATEN_CONV_TRANSPOSE2D] = CONV_TRANSPOSE,
	[OP_ATEN_CONV_TRANSPOSE3D] = CONV_TRANSPOSE,
	[OP_ATEN_DIAGONAL] = { [1] = "offset", AXIS, AXIS },
	[OP_ATEN_FLATTEN] = { [1] = AXIS, AXIS },
	[OP_ATEN_GLU] = { [1] = AXIS },
	[OP_ATEN_INDEX_SELECT] = { [1] = AXIS },
	[OP_ATEN_MAX_POOL1D] = MAX_POOL,
	[OP_ATEN_MAX_POOL2D] = MAX_POOL,
	[OP_ATEN_MAX_POOL3D] = MAX_POOL,
	[OP_ATEN_MOVEDIM] = { [1] = AXIS, AXIS },
	[OP_ATEN_NARROW] = { [1] = AXIS },
	[OP_ATEN_PERMUTE] = { [1] = AXIS },
	[OP_ATEN_REPEAT_INTERLEAVE] = { [2] = AXIS },
	[OP_ATEN_SELECT] = { [1] = AXIS },
	[OP_ATEN_SLICE] = { [1] = AXIS, "start", "end", "step" },
	[OP_ATEN_SPLIT] = { [2] = AXIS },
	[OP_ATEN_SQUEEZE] = { [1] = AXIS },
	[OP_ATEN_STACK] = { [1] = AXIS },
	[OP_ATEN_TENSOR_SPLIT] = { [2] = AXIS },
	[OP_ATEN_TOPK] = { [2] = AXIS },
	[OP_ATEN_TRANSPOSE] = { [1] = AXIS, AXIS },
	[OP_ATEN_UNBIND] = { [1] = AXIS },
	[OP_ATEN_UNFLATTEN] = { [1] = AXIS },
	[OP_ATEN_UNFOLD] = { [1] = AXIS, "size", "step" },
	[OP_ATEN_UNSQUEEZE] = { [1] = AXIS },
	[OP_PRIM_SIZE] = { [1] = AXIS },
};

/* They stand together in aten.def. No argument but the first has a part in their sizes. */
static bool is_reduction(enum op op)
{
	return op >= OP_ATEN_ALL && op <= OP_ATEN_FROBENIUS_NORM;
}

const char *torch_option_name(const struct node *node, uint32_t input)
{
	if (input && is_reduction(node->op))
		return AXIS;
	if (input >= MAX_PLACES || !names[node->op][input] || input >= torch_positional_count(node))
		return NULL;
	return names[node->op][input];
}

bool torch_option_is_constant(const struct node *node, uint32_t input)
{
	const struct value *value = node->in[input];

	while (value_argument(value))
		value = value_argument(value);
	const struct node *list = value->producer;

	if (!list || list->op != OP_PRIM_LIST_CONSTRUCT)
		return list && list->op == OP_PRIM_CONSTANT;
	for (uint32_t i = 0; i < list->n_in; i++)
		if (!torch_constant(list->in[i]))
			return false;
	return true;
}

bool torch_option_picks_axes(const char *name)
{
	static const char *const picks[] = { "dim",       "dims",       "dim0",   "dim1",
					     "dim2",      "axis0",      "axis1",  "start_dim",
					     "end_dim",   "dimension",  "source", "destination",
					     "dims_self", "dims_other", "dtype",  "keepdim",
					     NULL };

	return name && g_strv_contains(picks, name);
}
