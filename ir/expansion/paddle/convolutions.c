/* Convolutions. Paddle makes one in one dimension out of one in two. */
#include "ir/expansion/paddle/nn.h"

static struct nn_windows windows_of_filter(struct expander *ex, const struct value *data)
{
	const struct value *filter = ex_input(ex, "Filter");
	struct ints kernel = ex_new_ints(ex, ex_rank(ex, filter) - 2);

	if (!kernel.count)
		ex_fail(ex, "the filter has no axes beyond its channels");
	for (int i = 0; i < kernel.count; i++)
		kernel.at[i] = ex_size(ex, filter, i + 2);
	nn_refuse(ex,
		  ex_input(ex, "ResidualData") || *ex_attr_text(ex, "fuse_activation", "") ||
			  ex_attr_int(ex, "fuse_relu", 0) ||
			  ex_attr_int(ex, "fuse_relu_before_depthwise_conv", 0),
		  "another op fused into it");
	return nn_read_windows(ex, data, kernel);
}

static struct attr groups_attr(struct expander *ex)
{
	return ex_int_attr(ex, "group", ex_attr_int(ex, "groups", 1));
}

static void expand_conv(struct expander *ex)
{
	struct value *data = nn_channels_first(ex, ex_input(ex, "Input"));
	struct nn_windows windows = windows_of_filter(ex, data);
	struct value *result =
		ex_node(ex, OP_CONV, VALUES(data, ex_input(ex, "Filter"), ex_input(ex, "Bias")),
			ATTRS(ex_ints_attr(ex, "kernel_shape", windows.kernel),
			      ex_ints_attr(ex, "strides", windows.strides),
			      ex_ints_attr(ex, "dilations", windows.dilations),
			      nn_padding_attr(ex, &windows), groups_attr(ex)));

	ex_output(ex, "Output", nn_channels_back(ex, result));
}

static struct value *transposed(struct expander *ex, struct value *data,
				const struct nn_windows *windows, struct ints extra)
{
	return ex_node(ex, OP_CONV_TRANSPOSE,
		       VALUES(data, ex_input(ex, "Filter"), ex_input(ex, "Bias")),
		       ATTRS(ex_ints_attr(ex, "kernel_shape", windows->kernel),
			     ex_ints_attr(ex, "strides", windows->strides),
			     ex_ints_attr(ex, "dilations", windows->dilations),
			     ex_ints_attr(ex, "pads", windows->pads),
			     ex_ints_attr(ex, "output_padding", extra), groups_attr(ex)));
}

static struct value *transposed_to_size(struct expander *ex, struct value *data,
					const struct nn_windows *windows, struct value *sizes)
{
	int count = windows->count;
	struct ints extra = ex_new_ints(ex, count), zeros = ex_new_ints(ex, count);
	struct value *least = ex_sizes(ex, transposed(ex, data, windows, zeros), 2, count + 2);
	struct value *missing = EX(ex, OP_SUB, sizes, least);

	if (ex_is_known(missing))
		return transposed(ex, data, windows, ex_known_ints(ex, missing, "the size"));
	/* Make the largest result that may be asked for, and cut it. */
	for (int i = 0; i < count; i++)
		extra.at[i] = windows->strides.at[i] - 1;
	struct value *cut =
		EX(ex, OP_SLICE, transposed(ex, data, windows, extra), ex_vector(ex, zeros), sizes,
		   ex_vector(ex, ex_counting(ex, 2, count)));

	return EX(ex, OP_RESHAPE, cut, ex_concat(ex, VALUES(ex_sizes(ex, cut, 0, 2), sizes), 0));
}

static void expand_conv_transpose(struct expander *ex)
{
	struct value *data = nn_channels_first(ex, ex_input(ex, "Input")), *result;
	struct nn_windows windows = windows_of_filter(ex, data);
	struct value *sizes = ex_vector_argument(ex, "output_size", "output_size");
	struct ints extra = ex_attr_ints(ex, "output_padding");

	/* Paddle pads as a convolution of the same input would, which SAME_UPPER does not. */
	nn_refuse(ex, windows.pads_follow_size, "SAME padding and dynamic sizes");
	if (sizes && dims_product(ex_fact(sizes)->shape) != 0)
		result = transposed_to_size(ex, data, &windows, sizes);
	else
		result = transposed(ex, data, &windows,
				    extra.count ? extra : ex_new_ints(ex, windows.count));
	ex_output(ex, "Output", nn_channels_back(ex, result));
}

static void expand_deformable_conv(struct expander *ex)
{
	struct value *data = ex_input(ex, "Input");
	struct nn_windows windows = windows_of_filter(ex, data);

	ex_output(ex, "Output",
		  ex_node(ex, OP_DEFORM_CONV,
			  VALUES(data, ex_input(ex, "Filter"), ex_input(ex, "Offset"), NULL,
				 ex_input(ex, "Mask")),
			  ATTRS(ex_ints_attr(ex, "kernel_shape", windows.kernel),
				ex_ints_attr(ex, "strides", windows.strides),
				ex_ints_attr(ex, "dilations", windows.dilations),
				ex_ints_attr(ex, "pads", windows.pads), groups_attr(ex),
				ex_int_attr(ex, "offset_group",
					    ex_attr_int(ex, "deformable_groups", 1)))));
}

#define CONV(name)                                                                                 \
	DESC_OP(name, expand_conv, FAMILY_LAYER, "Input Filter Bias?", "Output"),                  \
		PIR_OP(name, expand_conv, FAMILY_LAYER, "Input Filter", "Output")
#define CONV_TRANSPOSE(name)                                                                       \
	DESC_OP(name, expand_conv_transpose, FAMILY_LAYER, "Input Filter Bias?", "Output"),        \
		PIR_OP(name, expand_conv_transpose, FAMILY_LAYER, "Input Filter output_size?",     \
		       "Output", .sizing = "output_size")

const struct op_definition paddle_convolutions[] = {
	CONV("conv2d"),
	CONV("conv3d"),
	CONV("depthwise_conv2d"),
	PIR_OP("depthwise_conv2d_bias", expand_conv, FAMILY_LAYER, "Input Filter Bias?", "Output"),
	PIR_OP("depthwise_conv3d_bias", expand_conv, FAMILY_LAYER, "Input Filter Bias?", "Output"),
	CONV_TRANSPOSE("conv2d_transpose"),
	CONV_TRANSPOSE("depthwise_conv2d_transpose"),
	PADDLE_OP("conv3d_transpose", expand_conv_transpose, FAMILY_LAYER, "Input Filter",
		  "Output"),
	PADDLE_OP("deformable_conv", expand_deformable_conv, FAMILY_LAYER,
		  "Input Offset Filter Mask?", "Output"),
	DESC_OP("deformable_conv_v1", expand_deformable_conv, FAMILY_LAYER, "Input Offset Filter",
		"Output"),
	{ 0 },
};
