/* Ops that give the same elements, in the same order, another shape. */
#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/torch/tensors.h"

static bool read_target(struct infer *cx, int place, struct dims from, struct dims *shape)
{
	struct argument target = argument_at(cx, place, "size|shape|sizes");

	return reshape_shape(cx, from, argument_ints(cx, target, DIMS_UNKNOWN), false,
			     argument_source(cx, target), shape);
}

bool infer_torch_reshape(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct dims shape;

	if (torch_overload_is(cx, "dtype"))
		return infer_torch_view_dtype(cx);
	return read_target(cx, 1, in->shape, &shape) && contents_output_reshaped(cx, in, shape);
}

bool infer_torch_reshape_as(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct dims shape = tensor_at(cx, 1, "other")->shape;

	return (!dims_known(shape) || reshape_shape(cx, in->shape, shape, false, -1, &shape)) &&
	       contents_output_reshaped(cx, in, shape);
}

/* With `middle` in place of the axes from `first` to `last`. */
static bool output_spliced(struct infer *cx, const struct fact *in, int first, int last,
			   struct dims middle)
{
	struct dims head = infer_join_dims(cx, dims_slice(in->shape, 0, first), middle);

	return contents_output_reshaped(
		cx, in,
		infer_join_dims(cx, head, dims_slice(in->shape, last + 1, in->shape.count)));
}

bool infer_torch_flatten(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t first = int_at(cx, 1, "start_dim", 0), last = int_at(cx, 2, "end_dim", -1);
	int rank = in->shape.count;

	if (rank < 0 && last == -1 && first >= 0 && first < MAX_RANK)
		return contents_output_reshaped(cx, in, shape_of_rank(cx, first + 1));
	if (!can_place(in->shape, first) || !dim_is_const(last))
		return output_without_rank(cx, in);
	if (!torch_axis(cx, &first, rank) || !torch_axis(cx, &last, rank))
		return false;
	if (first > last)
		return infer_fail(cx, "start_dim %" PRId64 " comes after end_dim %" PRId64, first,
				  last);
	return output_spliced(
		cx, in, first, last,
		DIMS(dims_product(dims_slice(in->shape, first, MIN(last + 1, rank)))));
}

bool infer_torch_unflatten(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t axis = int_at(cx, 1, "dim", DIM_UNKNOWN);
	struct dims parts;

	if (!can_place(in->shape, axis))
		return output_without_rank(cx, in);
	return infer_axis(cx, &axis, in->shape.count) &&
	       read_target(cx, 2, dims_of(in->shape.at + axis, 1), &parts) &&
	       output_spliced(cx, in, axis, axis, parts);
}

/* An axis whose size is not 1 stays. */
bool infer_torch_squeeze(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct argument given = argument_at(cx, 1, "dim");
	struct dims axes = argument_ints(cx, given, DIMS_SCALAR);
	axis_set named = ~(axis_set)0, dropped = 0;

	if (!dims_known(in->shape) || !dims_all_const(axes))
		return output_without_rank(cx, in);
	if (!argument_is_none(given) &&
	    !operand_axis_set(cx, axes, MAX(in->shape.count, 1), &named))
		return false;
	for (int axis = 0; axis < in->shape.count; axis++) {
		dim_t is_one =
			axis_set_has(named, axis) ? integer_equal(cx, in->shape.at[axis], 1) : 0;

		if (!dim_is_const(is_one))
			return infer_lose(cx, "a dynamic size may or may not be 1") &&
			       contents_output_reshaped(cx, in, DIMS_UNKNOWN);
		dropped |= (axis_set)is_one << axis;
	}
	return contents_output_reshaped(cx, in, reduced_shape(cx, in->shape, dropped, false));
}

bool infer_torch_unsqueeze(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t axis = int_at(cx, 1, "dim", DIM_UNKNOWN);

	if (!can_place(in->shape, axis))
		return output_without_axes(cx, in, 1);
	return infer_axis(cx, &axis, in->shape.count + 1) &&
	       contents_output_reshaped(cx, in, shape_with_axis(cx, in->shape, axis, 1));
}
