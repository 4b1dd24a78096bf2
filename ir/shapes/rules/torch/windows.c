/* Convolutions, pools and other windows that slide over [N, C, D...]. Most also take [C, D...]. */
#include "ir/shapes/rules/torch/tensors.h"
#include "ir/shapes/rules/window.h"

/* Where an op has the lists that describe its windows. */
struct places {
	int stride, padding, dilation;
};

/* A pool's stride is its kernel by default. */
static bool read_windows(struct infer *cx, struct dims kernel, struct places places, bool is_pool,
			 struct window **windows)
{
	struct dims strides, pads, dilations;

	*windows = infer_alloc(cx, kernel.count * sizeof(**windows));
	if (!per_axis_at(cx, places.stride, "stride", kernel.count, 1, &strides) ||
	    !per_axis_at(cx, places.padding, "padding", kernel.count, 0, &pads) ||
	    !per_axis_at(cx, places.dilation, "dilation", kernel.count, 1, &dilations))
		return false;
	if (is_pool && !ints_at(cx, places.stride, "stride").count)
		strides = kernel;
	for (int i = 0; i < kernel.count; i++) {
		if (!infer_demand_at_most(cx, 1, strides.at[i], "1 and the stride") ||
		    !infer_demand_at_most(cx, 1, dilations.at[i], "1 and the dilation") ||
		    !infer_demand_at_most(cx, 1, kernel.at[i], "1 and the size of the kernel"))
			return false;
		(*windows)[i] = (struct window){ kernel.at[i], strides.at[i], dilations.at[i],
						 pads.at[i], pads.at[i] };
	}
	return true;
}

/* The 2 in conv2d; 0 if the name has no such number. */
static int spatial_rank(const struct infer *cx)
{
	const char *digit = strpbrk(node_traits(infer_node(cx))->name, "123");

	return digit ? *digit - '0' : 0;
}

struct conv {
	const struct fact *data, *weight;
	int spatial;
	dim_t transposed, groups;
	struct window *windows;
	struct dims output_padding;
	bool keeps_sizes;
};

static bool read_conv(struct infer *cx, struct conv *conv)
{
	enum op op = torch_op(cx);
	bool is_general = op == OP_ATEN_CONVOLUTION;
	bool is_transposed = strstr(node_traits(infer_node(cx))->name, "transpose");
	struct dims weight = dims_known(conv->weight->shape) ? conv->weight->shape
							     : shape_of_rank(cx, conv->spatial + 2);

	conv->transposed = is_general ? bool_at(cx, 6, "transposed", false) : is_transposed;
	conv->groups = int_at(cx, is_general ? 8 : 6, "groups", 1);
	if (!infer_demand_at_most(cx, 1, conv->groups, "1 and the number of groups") ||
	    !per_axis_at(cx,
			 is_general      ? 7
			 : is_transposed ? 5
					 : NO_PLACE,
			 "output_padding", conv->spatial, 0, &conv->output_padding) ||
	    !read_windows(cx, dims_slice(weight, 2, weight.count),
			  (struct places){ 3, 4, is_transposed ? 7 : 5 }, false, &conv->windows))
		return false;
	if (op != OP_ATEN_CONVOLUTION_MODE && !torch_overload_is(cx, "padding"))
		return true;

	const char *mode = argument_string(argument_at(cx, 4, "padding"), "valid");

	conv->keeps_sizes = !g_strcmp0(mode, "same");
	for (int i = 0; i < conv->spatial; i++)
		conv->windows[i].pad_begin = conv->windows[i].pad_end = mode ? 0 : DIM_UNKNOWN;
	return true;
}

/* Weights are [out, in/groups, K...], or [in, out/groups, K...] if it is transposed. */
static bool convolve(struct infer *cx, const struct conv *conv, dim_t *image)
{
	dim_t first = layer_dim(conv->weight->shape, 0);
	dim_t second = dim_mul(layer_dim(conv->weight->shape, 1), conv->groups);

	if (!infer_demand_equal(cx, image[0], conv->transposed ? first : second,
				"the channels of the data and of the weights"))
		return false;
	image[0] = conv->transposed ? second : first;
	if (!infer_demand_equal(cx, dims_product(tensor_at(cx, 2, "bias")->shape), image[0],
				"the bias and the output channels"))
		return false;
	for (int i = 0; i < conv->spatial && !conv->keeps_sizes; i++) {
		dim_t *size = &image[1 + i];

		*size = conv->transposed ? dim_add(window_span(&conv->windows[i], *size),
						   conv->output_padding.at[i])
					 : window_count(&conv->windows[i], *size);
		if (!window_demand_fit(cx, *size))
			return false;
	}
	return true;
}

bool infer_torch_conv(struct infer *cx)
{
	struct conv conv = { tensor_at(cx, 0, "input"), tensor_at(cx, 1, "weight"),
			     spatial_rank(cx) };
	struct dims shape = conv.data->shape;
	enum dtype dtype = conv.data->dtype;
	bool needs_batch = torch_op(cx) == OP_ATEN_CONVOLUTION;

	if (!unify_dtype(cx, &dtype, conv.weight->dtype) ||
	    !demand_rank(cx, conv.weight, 3, MAX_RANK, "the weight"))
		return false;
	if (dims_known(conv.weight->shape))
		conv.spatial = conv.weight->shape.count - 2;
	if (needs_batch && !dims_known(shape))
		shape = shape_of_rank(cx, conv.weight->shape.count);
	if (!conv.spatial || !dims_known(shape))
		return infer_output_tensor(cx, 0, dtype, shape_of_rank(cx, shape.count));
	if (!demand_rank(cx, conv.data, conv.spatial + 1 + needs_batch, conv.spatial + 2,
			 "the input") ||
	    !read_conv(cx, &conv))
		return false;
	if (conv.transposed == DIM_UNKNOWN)
		return infer_output_tensor(cx, 0, dtype, shape_of_rank(cx, shape.count));

	dim_t *sizes = infer_copy_dims(cx, shape);

	return convolve(cx, &conv, sizes + shape.count - conv.spatial - 1) &&
	       infer_output_tensor(cx, 0, dtype, dims_of(sizes, shape.count));
}

/* It has a window for each place of its offsets. */
bool infer_torch_deform_conv(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input");
	struct dims offsets = tensor_at(cx, 2, "offset")->shape;

	return demand_rank(cx, in, 4, 4, "the input") &&
	       infer_output_tensor(cx, 0, in->dtype,
				   DIMS(layer_dim(in->shape, 0),
					layer_dim(tensor_at(cx, 1, "weight")->shape, 0),
					layer_dim(offsets, 2), layer_dim(offsets, 3)));
}

/* A second result holds the places of the maxima. */
static bool output_pooled(struct infer *cx, const struct fact *in, struct dims image)
{
	struct dims shape = in->shape;

	if (dims_known(shape))
		shape = infer_join_dims(cx, dims_slice(shape, 0, shape.count - image.count), image);
	return infer_output_tensor(cx, 0, in->dtype, shape) &&
	       infer_output_tensor(cx, 1, DTYPE_INT64, shape);
}

bool infer_torch_pool(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	bool is_max = strstr(node_traits(infer_node(cx))->name, "max");
	dim_t rounds_up = bool_at(cx, 4 + is_max, "ceil_mode", false);
	int spatial = spatial_rank(cx);
	dim_t *sizes = infer_new_dims(cx, spatial);
	struct window *windows;
	struct dims kernel;

	if (!demand_rank(cx, in, spatial + 1, spatial + 2, "the input") ||
	    !per_axis_at(cx, 1, "kernel_size", spatial, DIM_UNKNOWN, &kernel) ||
	    !read_windows(cx, kernel, (struct places){ 2, 3, is_max ? 4 : NO_PLACE }, true,
			  &windows))
		return false;
	for (int i = 0; i < spatial && rounds_up != DIM_UNKNOWN; i++) {
		sizes[i] = (rounds_up ? window_count_ceil : window_count)(
			&windows[i], layer_dim(in->shape, i - spatial));
		if (!window_demand_fit(cx, sizes[i]))
			return false;
	}
	return output_pooled(cx, in, dims_of(sizes, spatial));
}

bool infer_torch_adaptive_pool(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	int spatial = spatial_rank(cx);
	struct dims sizes;

	return demand_rank(cx, in, spatial, MAX_RANK, "the input") &&
	       per_axis_at(cx, 1, "output_size", spatial, DIM_UNKNOWN, &sizes) &&
	       output_pooled(cx, in, sizes);
}

/* Reads the kernel at this place and the lists after it, and counts the windows in an image. */
static bool count_blocks(struct infer *cx, int place, struct dims image, dim_t *area, dim_t *count)
{
	struct window *windows;
	struct dims kernel;

	if (!per_axis_at(cx, place, "kernel_size", 2, DIM_UNKNOWN, &kernel) ||
	    !read_windows(cx, kernel, (struct places){ place + 3, place + 2, place + 1 }, false,
			  &windows))
		return false;

	dim_t rows = window_count(&windows[0], layer_dim(image, -2));
	dim_t columns = window_count(&windows[1], layer_dim(image, -1));

	*area = dims_product(kernel);
	*count = dim_mul(rows, columns);
	return window_demand_fit(cx, rows) && window_demand_fit(cx, columns);
}

static bool output_after_batch(struct infer *cx, const struct fact *in, int replaced,
			       struct dims tail)
{
	struct dims batch = dims_known(in->shape)
				    ? dims_slice(in->shape, 0, in->shape.count - replaced)
				    : in->shape;

	return infer_output_tensor(cx, 0, in->dtype, infer_join_dims(cx, batch, tail));
}

bool infer_torch_im2col(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t area, count;

	return demand_rank(cx, in, 3, 4, "the input") &&
	       count_blocks(cx, 1, in->shape, &area, &count) &&
	       output_after_batch(cx, in, 3, DIMS(dim_mul(layer_dim(in->shape, -3), area), count));
}

bool infer_torch_col2im(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t area, count, channels;
	struct dims image;

	return demand_rank(cx, in, 2, 3, "the input") &&
	       per_axis_at(cx, 1, "output_size", 2, DIM_UNKNOWN, &image) &&
	       count_blocks(cx, 2, image, &area, &count) &&
	       layer_divide(cx, layer_dim(in->shape, -2), area, "the rows and the block's size",
			    &channels) &&
	       infer_demand_equal(cx, layer_dim(in->shape, -1), count,
				  "the numbers of columns and of windows") &&
	       output_after_batch(cx, in, 2, DIMS(channels, image.at[0], image.at[1]));
}

bool infer_torch_unfold(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct window window = { size_at(cx, 2, "size"), int_at(cx, 3, "step", DIM_UNKNOWN), 1 };
	dim_t axis = int_at(cx, 1, "dimension", DIM_UNKNOWN);

	if (!can_place(in->shape, axis) || !in->shape.count)
		return output_without_axes(cx, in, 1);
	if (!infer_axis(cx, &axis, in->shape.count) ||
	    !infer_demand_at_most(cx, 1, window.stride, "1 and the step"))
		return false;

	dim_t count = window_count(&window, in->shape.at[axis]);

	return window_demand_fit(cx, count) &&
	       infer_output_tensor(cx, 0, in->dtype,
				   infer_join_dims(cx, shape_with_size(cx, in->shape, axis, count),
						   DIMS(window.kernel)));
}
