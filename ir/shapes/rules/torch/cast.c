/* Copies, and ops that change the type of the elements. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/torch/promotion.h"
#include "ir/shapes/rules/torch/tensors.h"

bool infer_torch_identity(struct infer *cx)
{
	return infer_output(cx, 0, tensor_at(cx, 0, "self"));
}

bool infer_torch_to(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	bool after_device = torch_overload_is(cx, "device") || torch_overload_is(cx, "prim_Device");

	if (torch_overload_is(cx, "prim_other"))
		return infer_output(cx, 0, in);
	return output_fact(cx, cast_fact(cx, in, dtype_at(cx, 1 + after_device, in->dtype)));
}

bool infer_torch_type_as(struct infer *cx)
{
	return output_fact(
		cx, cast_fact(cx, tensor_at(cx, 0, "self"), tensor_at(cx, 1, "other")->dtype));
}

/* Before a copy, indexing drops the leading axes of size 1 that the source has too many. */
bool infer_torch_copy(struct infer *cx)
{
	const struct fact *to = tensor_at(cx, 0, "self");
	struct dims from = tensor_at(cx, 1, "src|other")->shape;

	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);
	if (from.count > to->shape.count && dims_known(to->shape))
		from = dims_slice(from, from.count - to->shape.count, from.count);
	return infer_broadcast_to(cx, from, to->shape) && output_like(cx, 0, to);
}

bool infer_torch_fill(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct fact value = cast_fact(cx, tensor_at(cx, 1, "value"), in->dtype);
	bool is_zero = torch_op(cx) == OP_ATEN_ZERO;

	return output_fact(
		cx, filled_fact(cx, in->dtype, in->shape,
				is_zero ? element_of_number(in->dtype, 0) : contents_only(&value)));
}

bool infer_torch_complex_view(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct dims shape = in->shape;

	if (torch_op(cx) != OP_ATEN_VIEW_AS_COMPLEX)
		return infer_output_tensor(cx, 0, real_part_type(in->dtype),
					   torch_op(cx) == OP_ATEN_VIEW_AS_REAL
						   ? infer_join_dims(cx, shape, DIMS(2))
						   : shape);
	if (!demand_rank(cx, in, 1, MAX_RANK, "the input") ||
	    !infer_demand_equal(cx, layer_dim(shape, -1), 2, "the last size and 2"))
		return false;
	return infer_output_tensor(cx, 0, complex_type_of(in->dtype),
				   dims_known(shape) ? dims_slice(shape, 0, shape.count - 1)
						     : shape);
}

/* The same bytes as elements of another type, which changes the last size. */
bool infer_torch_view_dtype(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	enum dtype to = dtype_at(cx, 1, DTYPE_UNKNOWN);
	dim_t size = DIM_UNKNOWN;

	if (in->shape.count <= 0)
		return infer_output_tensor(cx, 0, to, in->shape);
	if (dtype_bits(in->dtype) && dtype_bits(to) &&
	    !layer_divide(cx, dim_mul(layer_dim(in->shape, -1), dtype_bits(in->dtype)),
			  dtype_bits(to), "the bits in a row and in an element", &size))
		return false;
	return infer_output_tensor(cx, 0, to, layer_with_last(cx, in->shape, size));
}
