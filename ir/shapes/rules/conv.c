/* Convolutions. Data is [N, C, D...], and weights are [M, C/group, K...] unless transposed. */
#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/window.h"

struct conv {
	int rank; /* negative if nothing tells it, and then `windows` is not set */
	int64_t group;
	struct windows windows;
};

static bool conv_read(struct infer *cx, struct dims data, struct dims weights, struct conv *conv)
{
	struct dims given = infer_attr_ints(cx, "kernel_shape");
	int rank = dims_known(data) ? data.count : weights.count;

	if (rank < 0 && given.count > 0 && given.count <= MAX_RANK)
		rank = given.count + 2;
	*conv = (struct conv){ .rank = -1 };
	if (!layer_attr_count(cx, "group", 1, &conv->group))
		return false;
	if (rank < 0)
		return true;
	if (dims_known(weights) && weights.count != rank)
		return infer_fail(cx, "the data has rank %d but the weights have rank %d", rank,
				  weights.count);
	if (rank < 3)
		return infer_fail(cx, "the rank is %d but must be at least 3", rank);
	if (given.count > 0 && given.count != rank - 2)
		return infer_fail(cx, "kernel_shape has %d entries but needs %d", given.count,
				  rank - 2);

	dim_t *kernel = infer_new_dims(cx, rank - 2);

	for (int i = 0; i < rank - 2; i++) {
		kernel[i] = layer_dim(given, i);
		if (!infer_unify(cx, &kernel[i], layer_dim(weights, i + 2),
				 "kernel_shape and the weights' kernel"))
			return false;
	}
	conv->rank = rank;
	return windows_read(cx, dims_of(kernel, rank - 2), &conv->windows);
}

bool conv_shape(struct infer *cx, struct dims data, struct dims weights, struct dims *result)
{
	struct conv conv;

	*result = DIMS_UNKNOWN;
	if (!conv_read(cx, data, weights, &conv))
		return false;
	if (conv.rank < 0)
		return true;
	if (!infer_demand_equal(cx, layer_dim(data, 1), dim_mul(layer_dim(weights, 1), conv.group),
				"the channels of the data and of the weights") ||
	    !infer_demand_multiple(cx, layer_dim(weights, 0), conv.group,
				   "the output channels and the groups"))
		return false;

	dim_t *out = infer_new_dims(cx, conv.rank);

	out[0] = layer_dim(data, 0);
	out[1] = layer_dim(weights, 0);
	for (int axis = 2; axis < conv.rank; axis++) {
		const struct window *window = &conv.windows.at[axis - 2];
		dim_t size = layer_dim(data, axis);

		out[axis] = conv.windows.auto_pad == AUTO_PAD_SAME
				    ? dim_ceildiv(size, window->stride)
				    : window_count(window, size);
		if (!window_demand_fit(cx, out[axis]))
			return false;
	}
	*result = dims_of(out, conv.rank);
	return true;
}

static bool demand_bias(struct infer *cx, int index, struct dims output)
{
	return layer_demand_shape(cx, index, DIMS(layer_dim(output, 1)),
				  "the bias and the output channels");
}

/* Also ONNX Runtime's FusedConv, whose fourth input is added to the output. */
bool infer_conv(struct infer *cx)
{
	enum dtype dtype;
	struct dims out;

	return infer_common_dtype(cx, ALL_INPUTS, &dtype) &&
	       conv_shape(cx, infer_input_shape(cx, 0), infer_input_shape(cx, 1), &out) &&
	       demand_bias(cx, 2, out) &&
	       layer_demand_shape(cx, 3, out, "the addend and the output") &&
	       infer_output_tensor(cx, 0, dtype, out);
}

bool infer_conv_integer(struct infer *cx)
{
	struct dims out;

	return conv_shape(cx, infer_input_shape(cx, 0), infer_input_shape(cx, 1), &out) &&
	       infer_output_tensor(cx, 0, DTYPE_INT32, out);
}

/* Only ONNX Runtime's own version has channels_last, which leaves the weights as they are. */
bool infer_qlinear_conv(struct infer *cx)
{
	bool last = infer_attr_int(cx, "channels_last", 0);
	struct dims data = infer_input_shape(cx, 0), out;

	return conv_shape(cx, last ? layer_channels_first(cx, data) : data,
			  infer_input_shape(cx, 3), &out) &&
	       layer_demand_elements(cx, 8, layer_dim(out, 1),
				     "the bias and the output channels") &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 7),
				   last ? layer_channels_last(cx, out) : out);
}

bool infer_deform_conv(struct infer *cx)
{
	struct dims weights = infer_input_shape(cx, 1), out;
	int64_t groups;
	enum dtype dtype;

	if (!infer_common_dtype(cx, ALL_INPUTS, &dtype) ||
	    !layer_attr_count(cx, "offset_group", 1, &groups) ||
	    !conv_shape(cx, infer_input_shape(cx, 0), weights, &out) || !demand_bias(cx, 3, out))
		return false;
	if (dims_known(weights) && dims_known(out)) {
		struct dims places = dims_slice(out, 2, out.count);
		dim_t taps = dim_mul(groups, dims_product(dims_slice(weights, 2, weights.count)));
		struct dims offsets =
			infer_join_dims(cx, DIMS(out.at[0], dim_mul(taps, places.count)), places);
		struct dims mask = infer_join_dims(cx, DIMS(out.at[0], taps), places);

		if (!layer_demand_shape(cx, 2, offsets, "the offsets and the windows") ||
		    !layer_demand_shape(cx, 4, mask, "the mask and the windows"))
			return false;
	}
	return infer_output_tensor(cx, 0, dtype, out);
}

static dim_t transposed_size(const struct conv *conv, int index, dim_t size, dim_t output_padding)
{
	const struct window *window = &conv->windows.at[index];
	dim_t full = dim_add(window_span(window, size), output_padding);

	if (conv->windows.auto_pad != AUTO_PAD_SAME)
		return full;
	/* SAME crops to size*stride, but does not grow an output that falls short of that. */
	dim_t excess = dim_sub(dim_add(window_extent(window), output_padding), window->stride);

	return dim_add(dim_mul(size, window->stride), dim_min(excess, 0));
}

bool infer_conv_transpose(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0), weights = infer_input_shape(cx, 1);
	struct dims padding = infer_attr_ints(cx, "output_padding");
	struct dims wanted = infer_attr_ints(cx, "output_shape");
	enum dtype dtype;
	struct conv conv;

	if (!infer_common_dtype(cx, ALL_INPUTS, &dtype) || !conv_read(cx, data, weights, &conv))
		return false;
	if (conv.rank < 0)
		return infer_output_tensor(cx, 0, dtype, DIMS_UNKNOWN);

	int spatial = conv.rank - 2;
	dim_t channels = layer_dim(data, 1), *out = infer_new_dims(cx, conv.rank);

	if (padding.count > 0 && padding.count != spatial)
		return infer_fail(cx, "output_padding has %d entries but needs %d", padding.count,
				  spatial);
	if (wanted.count > 0 && wanted.count != spatial && wanted.count != conv.rank)
		return infer_fail(cx, "output_shape has %d entries but needs %d", wanted.count,
				  spatial);
	if (!infer_unify(cx, &channels, layer_dim(weights, 0),
			 "the channels of the data and of the weights") ||
	    !infer_demand_multiple(cx, channels, conv.group, "the input channels and the groups"))
		return false;
	out[0] = layer_dim(data, 0);
	out[1] = dim_mul(layer_dim(weights, 1), conv.group);
	for (int i = 0; i < spatial; i++) {
		out[i + 2] = wanted.count > 0
				     ? layer_dim(wanted, i - spatial)
				     : transposed_size(&conv, i, layer_dim(data, i + 2),
						       padding.count > 0 ? padding.at[i] : 0);
		if (!infer_demand_at_most(cx, 1, out[i + 2], "the output size"))
			return false;
	}
	return demand_bias(cx, 2, dims_of(out, conv.rank)) &&
	       infer_output_tensor(cx, 0, dtype, dims_of(out, conv.rank));
}

/* A depthwise convolution over [N, C, L] that hands its last K-1 inputs to the next call. */
bool infer_causal_conv_with_state(struct infer *cx)
{
	dim_t batch = layer_input_dim(cx, 0, 0), channels = layer_input_dim(cx, 0, 1);
	dim_t kept = dim_sub(layer_input_dim(cx, 1, 2), 1);
	enum dtype dtype;

	return infer_common_dtype(cx, ALL_INPUTS, &dtype) && infer_check_rank(cx, 0, 3, 3) &&
	       layer_demand_shape(cx, 1, DIMS(channels, 1, DIM_UNKNOWN),
				  "the weights and the channels") &&
	       layer_demand_shape(cx, 2, DIMS(channels), "the bias and the channels") &&
	       layer_demand_shape(cx, 3, DIMS(batch, channels, kept),
				  "the past and present states") &&
	       infer_output_tensor(cx, 0, dtype,
				   DIMS(batch, channels, layer_input_dim(cx, 0, 2))) &&
	       infer_output_tensor(cx, 1, dtype, DIMS(batch, channels, kept));
}

/* Sums columns [N, C*prod(block), windows] back into an image. */
bool infer_col2im(struct infer *cx)
{
	struct dims image = layer_input_sizes(cx, 1), block = layer_input_sizes(cx, 2);
	enum dtype dtype = infer_input_dtype(cx, 0);
	int spatial = MAX(image.count, block.count);
	dim_t channels, count = 1;
	struct windows windows;

	if (!infer_check_rank(cx, 0, 3, 3))
		return false;
	if (spatial < 0 || spatial > MAX_RANK)
		return infer_lose(cx, "the image's rank is not known") &&
		       infer_output_tensor(cx, 0, dtype, DIMS_UNKNOWN);
	if (!dims_known(image))
		image = dims_of(infer_new_dims(cx, spatial), spatial);
	if (!dims_known(block))
		block = dims_of(infer_new_dims(cx, spatial), spatial);
	if (image.count != block.count)
		return infer_fail(cx, "the image has %d axes but the block has %d", image.count,
				  block.count);
	if (!windows_read(cx, block, &windows))
		return false;
	for (int i = 0; i < spatial; i++)
		count = dim_mul(count, window_count(&windows.at[i], image.at[i]));
	return layer_divide(cx, layer_input_dim(cx, 0, 1), dims_product(block),
			    "the rows and the block's size", &channels) &&
	       infer_demand_equal(cx, layer_input_dim(cx, 0, 2), count,
				  "the numbers of columns and of windows") &&
	       infer_output_tensor(
		       cx, 0, dtype,
		       infer_join_dims(cx, DIMS(layer_input_dim(cx, 0, 0), channels), image));
}
