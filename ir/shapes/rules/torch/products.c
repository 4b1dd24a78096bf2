/* Matrix products. */
#include "ir/shapes/rules/matmul.h"
#include "ir/shapes/rules/torch/promotion.h"
#include "ir/shapes/rules/torch/tensors.h"

bool infer_torch_linear(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input"), *weight = tensor_at(cx, 1, "weight");
	struct dims columns = weight->shape, bias = tensor_at(cx, 2, "bias")->shape, shape;
	enum dtype dtype = in->dtype;

	if (columns.count == 2)
		columns = infer_join_dims(cx, dims_slice(columns, 1, 2), dims_slice(columns, 0, 1));
	return unify_dtype(cx, &dtype, weight->dtype) &&
	       demand_rank(cx, weight, 1, 2, "the weight") &&
	       matmul_shape(cx, in->shape, columns, &shape) &&
	       infer_broadcast_to(cx, bias, shape) && infer_output_tensor(cx, 0, dtype, shape);
}

bool infer_torch_bilinear(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input1"), *weight = tensor_at(cx, 2, "weight");

	return infer_demand_equal(cx, layer_dim(in->shape, -1), layer_dim(weight->shape, 1),
				  "the inner dimensions") &&
	       infer_demand_equal(cx, layer_dim(tensor_at(cx, 1, "input2")->shape, -1),
				  layer_dim(weight->shape, 2), "the inner dimensions") &&
	       infer_output_tensor(cx, 0, weight->dtype,
				   layer_with_last(cx, in->shape, layer_dim(weight->shape, 0)));
}

/* The rank that the op demands of a factor, or -1. */
static int factor_rank(enum op op, bool is_second)
{
	switch (op) {
	case OP_ATEN_DOT:
		return 1;
	case OP_ATEN_MV:
	case OP_ATEN_ADDMV:
		return is_second ? 1 : 2;
	case OP_ATEN_MM:
	case OP_ATEN_ADDMM:
		return 2;
	default:
		return op == OP_ATEN_MATMUL ? -1 : 3;
	}
}

/* Of the factors at this place and the next. */
static bool multiply(struct infer *cx, int place, const char *first, const char *second,
		     struct fact *out)
{
	const struct fact *factors[] = { tensor_at(cx, place, first),
					 tensor_at(cx, place + 1, second) };
	struct dims shapes[2];

	*out = fact_tensor(factors[0]->dtype, DIMS_UNKNOWN);
	for (int i = 0; i < 2; i++) {
		int rank = factor_rank(torch_op(cx), i);

		if (rank > 0 && !demand_rank(cx, factors[i], rank, rank,
					     i ? "the second factor" : "the first factor"))
			return false;
		shapes[i] =
			dims_known(factors[i]->shape) ? factors[i]->shape : shape_of_rank(cx, rank);
	}
	/* Only matmul broadcasts. */
	if (factor_rank(torch_op(cx), 0) == 3) {
		if (!unify_size(cx, &shapes[0], 0, shapes[1].at[0], "the batch sizes"))
			return false;
		shapes[1] = shape_with_size(cx, shapes[1], 0, shapes[0].at[0]);
	}
	if (!unify_dtype(cx, &out->dtype, factors[1]->dtype))
		return false;
	if (torch_overload_is(cx, "dtype"))
		out->dtype = argument_dtype(argument_at(cx, place + 2, "out_dtype"), DTYPE_UNKNOWN);
	return matmul_shape(cx, shapes[0], shapes[1], &out->shape);
}

bool infer_torch_matmul(struct infer *cx)
{
	struct fact out;

	return multiply(cx, 0, "self", "other|mat2|vec|tensor", &out) && output_fact(cx, out);
}

bool infer_torch_addmm(struct infer *cx)
{
	struct fact out;

	return multiply(cx, 1, "mat1|mat|batch1", "mat2|vec|batch2", &out) &&
	       infer_broadcast_to(cx, tensor_at(cx, 0, "self")->shape, out.shape) &&
	       output_fact(cx, out);
}

bool infer_torch_outer(struct infer *cx)
{
	const struct fact *a = tensor_at(cx, 0, "self"), *b = tensor_at(cx, 1, "vec2");

	return demand_rank(cx, a, 1, 1, "the first factor") &&
	       demand_rank(cx, b, 1, 1, "the second factor") &&
	       infer_output_tensor(cx, 0, promote_types(a->dtype, b->dtype),
				   DIMS(layer_dim(a->shape, 0), layer_dim(b->shape, 0)));
}

/* Operands of different types are promoted in some products and refused in others. */
bool infer_torch_einsum(struct infer *cx)
{
	const char *equation = argument_string(argument_at(cx, 0, "equation"), NULL);
	struct facts operands = tensors_at(cx, 1, "tensors");
	struct dims shape;

	if (!equation || operands.count < 1)
		return infer_lose(cx, "the equation or the list of operands is not known");

	enum dtype dtype = operands.at[0]->dtype;

	for (int i = 1; i < operands.count; i++)
		if (operands.at[i]->dtype != dtype)
			dtype = DTYPE_UNKNOWN;
	/* A sum of narrow integers widens them, and a product of matrices does not. */
	if (promote_to_long(dtype) != dtype)
		dtype = DTYPE_UNKNOWN;
	return einsum_shape(cx, equation, operands, &shape) &&
	       infer_output_tensor(cx, 0, dtype, shape);
}

bool infer_torch_tensordot(struct infer *cx)
{
	const struct fact *a = tensor_at(cx, 0, "self"), *b = tensor_at(cx, 1, "other");
	struct dims left = ints_at(cx, 2, "dims_self"), right = ints_at(cx, 3, "dims_other"),
		    summed;
	enum dtype dtype = a->dtype;
	axis_set of_a, of_b;

	if (!unify_dtype(cx, &dtype, b->dtype))
		return false;
	if (promote_to_long(dtype) != dtype)
		dtype = DTYPE_UNKNOWN;
	if (!dims_known(a->shape) || !dims_known(b->shape) || !dims_all_const(left) ||
	    !dims_all_const(right))
		return infer_output_tensor(cx, 0, dtype, DIMS_UNKNOWN);
	if (!infer_demand_equal(cx, left.count, right.count, "the numbers of axes to sum") ||
	    !operand_axis_set(cx, left, a->shape.count, &of_a) ||
	    !operand_axis_set(cx, right, b->shape.count, &of_b))
		return false;
	for (int i = 0; i < left.count; i++)
		if (!infer_broadcast(cx, DIMS(layer_dim(a->shape, left.at[i])),
				     DIMS(layer_dim(b->shape, right.at[i])), &summed))
			return false;
	return infer_output_tensor(cx, 0, dtype,
				   infer_join_dims(cx, reduced_shape(cx, a->shape, of_a, false),
						   reduced_shape(cx, b->shape, of_b, false)));
}

bool infer_torch_cdist(struct infer *cx)
{
	const struct fact *a = tensor_at(cx, 0, "x1"), *b = tensor_at(cx, 1, "x2");
	struct dims columns = b->shape, shape;

	if (!demand_rank(cx, a, 2, MAX_RANK, "x1") || !demand_rank(cx, b, 2, MAX_RANK, "x2"))
		return false;
	if (dims_known(columns))
		columns = infer_join_dims(cx, dims_slice(columns, 0, columns.count - 2),
					  DIMS(layer_dim(columns, -1), layer_dim(columns, -2)));
	return matmul_shape(cx, a->shape, columns, &shape) &&
	       infer_output_tensor(cx, 0, a->dtype, shape);
}
