/* Norms, and activations that work along an axis. */
#include "ir/shapes/rules/torch/tensors.h"

static bool check_axis(struct infer *cx, struct dims shape, dim_t *axis)
{
	return !can_place(shape, *axis) || torch_axis(cx, axis, shape.count);
}

bool infer_torch_softmax(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t axis = int_at(cx, 1, "dim", DIM_UNKNOWN);
	enum dtype dtype = in->dtype;

	if (torch_op(cx) == OP_ATEN_SOFTMAX || torch_op(cx) == OP_ATEN_LOG_SOFTMAX)
		dtype = dtype_at(cx, 2, dtype);
	else if (bool_at(cx, 2, "half_to_float", false))
		dtype = bool_at(cx, 2, "half_to_float", false) == 1 ? DTYPE_FLOAT32 : DTYPE_UNKNOWN;
	return check_axis(cx, in->shape, &axis) && infer_output_tensor(cx, 0, dtype, in->shape);
}

bool infer_torch_glu(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t axis = int_at(cx, 1, "dim", -1), half;

	if (!can_place(in->shape, axis))
		return output_without_axes(cx, in, 0);
	return infer_axis(cx, &axis, in->shape.count) &&
	       layer_divide(cx, in->shape.at[axis], 2, "the size of the axis and its two halves",
			    &half) &&
	       infer_output_tensor(cx, 0, in->dtype, shape_with_size(cx, in->shape, axis, half));
}

bool infer_torch_native_dropout(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input");

	return output_like(cx, 0, in) && infer_output_tensor(cx, 1, DTYPE_BOOL, in->shape);
}

/* Devices differ on the type in which they keep the statistics of half floats. */
static bool output_statistics(struct infer *cx, enum dtype dtype, struct dims shape)
{
	if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64)
		dtype = DTYPE_UNKNOWN;
	return infer_output_tensor(cx, 1, dtype, shape) && infer_output_tensor(cx, 2, dtype, shape);
}

static bool unify_channels(struct infer *cx, struct dims *shape, int place, const char *name)
{
	return unify_size(cx, shape, 1, dims_product(tensor_at(cx, place, name)->shape),
			  "the channels of the data and of the weights");
}

/* Outside training, whether the saved statistics are empty depends on the device. */
bool infer_torch_batch_norm(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input");
	bool has_running = !torch_overload_is(cx, "no_stats");
	struct dims shape = in->shape;

	if (!demand_rank(cx, in, 2, MAX_RANK, "the input") ||
	    !unify_channels(cx, &shape, 1, "weight") ||
	    !unify_channels(cx, &shape, has_running ? 3 : NO_PLACE, "running_mean"))
		return false;
	if (torch_op(cx) == OP_ATEN_NATIVE_BATCH_NORM &&
	    bool_at(cx, has_running ? 5 : 3, "training", false) == 1)
		output_statistics(cx, in->dtype, DIMS(layer_dim(shape, 1)));
	return infer_output_tensor(cx, 0, in->dtype, shape) &&
	       output_like(cx, 3, tensor_at(cx, 3, "running_mean")) &&
	       output_like(cx, 4, tensor_at(cx, 4, "running_var"));
}

bool infer_torch_layer_norm(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input");
	struct dims normalized = ints_at(cx, 1, "normalized_shape"), shape = in->shape,
		    kept = DIMS_UNKNOWN;

	if (!demand_rank(cx, in, normalized.count, MAX_RANK, "the input"))
		return false;
	if (dims_known(shape) && dims_known(normalized)) {
		axis_set axes = 0;

		for (int back = 1; back <= normalized.count; back++) {
			if (!unify_size(cx, &shape, -back, layer_dim(normalized, -back),
					"the sizes of the data and of normalized_shape"))
				return false;
			axes |= (axis_set)1 << (shape.count - back);
		}
		kept = reduced_shape(cx, shape, axes, true);
	}
	return infer_output_tensor(cx, 0, in->dtype, shape) &&
	       output_statistics(cx, in->dtype, kept);
}

bool infer_torch_group_norm(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input");
	bool is_native = torch_op(cx) == OP_ATEN_NATIVE_GROUP_NORM;
	dim_t groups = int_at(cx, is_native ? 6 : 1, "num_groups|group", DIM_UNKNOWN);
	struct dims shape = in->shape;

	return demand_rank(cx, in, 2, MAX_RANK, "the input") &&
	       unify_channels(cx, &shape, is_native ? 1 : 2, "weight") &&
	       infer_demand_multiple(cx, layer_dim(shape, 1), groups,
				     "the channels and the groups") &&
	       infer_output_tensor(cx, 0, in->dtype, shape) &&
	       output_statistics(cx, in->dtype, DIMS(int_at(cx, 3, "N", DIM_UNKNOWN), groups));
}

bool infer_torch_weight_norm(struct infer *cx)
{
	const struct fact *direction = tensor_at(cx, 0, "v"), *length = tensor_at(cx, 1, "g");

	return infer_output_tensor(
		       cx, 0, direction->dtype == length->dtype ? length->dtype : DTYPE_UNKNOWN,
		       direction->shape) &&
	       output_statistics(cx, length->dtype, length->shape);
}
