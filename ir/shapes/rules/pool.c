/* Pooling over the axes that follow [N, C]. */
#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/window.h"

static bool read_pool_windows(struct infer *cx, struct dims data, struct windows *windows,
			      int *rank)
{
	struct dims kernel = infer_attr_ints(cx, "kernel_shape");

	*rank = 0;
	*windows = (struct windows){ 0 };
	if (kernel.count < 1)
		return infer_fail(cx, "the attribute kernel_shape is missing");
	if (kernel.count > MAX_RANK || (dims_known(data) && data.count != kernel.count + 2))
		return infer_fail(
			cx, "kernel_shape has %d entries, which does not suit data of shape %s",
			kernel.count, infer_dims_text(cx, data));
	*rank = kernel.count + 2;
	return windows_read(cx, kernel, windows);
}

static bool pooled_size(struct infer *cx, const struct windows *windows, int index, dim_t size,
			dim_t *count)
{
	const struct window *window = &windows->at[index];
	bool round_up = infer_attr_int(cx, "ceil_mode", 0);

	/* ONNX Runtime pads for the kernel as if it had no dilation. */
	if (windows->auto_pad == AUTO_PAD_SAME)
		size = dim_add(
			dim_mul(dim_sub(dim_ceildiv(size, window->stride), 1), window->stride),
			window->kernel);
	*count = round_up ? window_count_ceil(window, size) : window_count(window, size);
	if (!dim_proves_le(*count, 0))
		return window_demand_fit(cx, *count);

	/* ONNX Runtime also runs a window that does not fit, and divides towards zero. */
	if (!round_up)
		*count = window_count(window, dim_add(size, dim_sub(window->stride, 1)));
	return !dim_proves_le(*count, -1) || window_demand_fit(cx, *count);
}

bool pool_shape(struct infer *cx, struct dims data, struct dims *result)
{
	struct windows windows;
	int rank;

	*result = DIMS_UNKNOWN;
	if (!read_pool_windows(cx, data, &windows, &rank))
		return false;

	dim_t *out = dims_known(data) ? infer_copy_dims(cx, data) : infer_new_dims(cx, rank);

	for (int axis = 2; axis < rank; axis++)
		if (!pooled_size(cx, &windows, axis - 2, out[axis], &out[axis]))
			return false;
	*result = dims_of(out, rank);
	return true;
}

/* Only MaxPool has the second output. */
bool infer_pool(struct infer *cx)
{
	struct dims out;

	return pool_shape(cx, infer_input_shape(cx, 0), &out) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), out) &&
	       infer_output_tensor(cx, 1, DTYPE_INT64, out);
}

bool global_pool_shape(struct infer *cx, struct dims data, struct dims *result)
{
	*result = DIMS_UNKNOWN;
	if (!dims_known(data))
		return true;
	if (data.count < 2)
		return infer_fail(cx, "the data has rank %d but needs a batch and channels",
				  data.count);

	dim_t *out = infer_copy_dims(cx, data);

	for (int axis = 2; axis < data.count; axis++)
		out[axis] = 1;
	*result = dims_of(out, data.count);
	return true;
}

bool infer_global_pool(struct infer *cx)
{
	struct dims out;

	return global_pool_shape(cx, infer_input_shape(cx, 0), &out) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), out);
}

bool infer_max_unpool(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0);
	struct windows windows;
	int rank;

	if (!read_pool_windows(cx, data, &windows, &rank) ||
	    !layer_demand_shape(cx, 1, data, "the indices and the data") ||
	    !layer_demand_elements(cx, 2, rank, "the length of output_shape and the rank"))
		return false;

	dim_t *out = infer_new_dims(cx, rank);
	struct dims wanted = infer_has_input(cx, 2) ? layer_input_sizes(cx, 2) : DIMS_UNKNOWN;

	for (int axis = 0; axis < rank; axis++) {
		if (infer_has_input(cx, 2))
			out[axis] = layer_dim(wanted, axis);
		else if (axis < 2)
			out[axis] = layer_dim(data, axis);
		else
			out[axis] = window_span(&windows.at[axis - 2], layer_dim(data, axis));
	}
	return infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), dims_of(out, rank));
}
