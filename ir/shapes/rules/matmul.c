#include "ir/shapes/rules/matmul.h"
#include "ir/shapes/rules/layer.h"

bool matmul_shape(struct infer *cx, struct dims a, struct dims b, struct dims *result)
{
	*result = DIMS_UNKNOWN;
	if (!a.count || !b.count)
		return infer_fail(cx, "a scalar has no matrix product");
	if (!dims_known(a) || !dims_known(b))
		return true;
	if (!infer_demand_equal(cx, a.at[a.count - 1], b.at[MAX(b.count - 2, 0)],
				"the inner dimensions"))
		return false;

	struct dims batch = dims_slice(a, 0, a.count - 2);

	if (b.count > 2 && !infer_broadcast(cx, batch, dims_slice(b, 0, b.count - 2), &batch))
		return false;

	dim_t *out = infer_new_dims(cx, batch.count + 2);
	int rank = 0;

	for (; rank < batch.count; rank++)
		out[rank] = batch.at[rank];
	if (a.count > 1)
		out[rank++] = a.at[a.count - 2];
	if (b.count > 1)
		out[rank++] = b.at[b.count - 1];
	*result = dims_of(out, rank);
	return true;
}

static bool output_product(struct infer *cx, int b, enum dtype dtype)
{
	struct dims out;

	return matmul_shape(cx, infer_input_shape(cx, 0), infer_input_shape(cx, b), &out) &&
	       infer_output_tensor(cx, 0, dtype, out);
}

bool infer_matmul(struct infer *cx)
{
	enum dtype dtype;

	return infer_common_dtype(cx, INPUT(0) | INPUT(1), &dtype) && output_product(cx, 1, dtype);
}

bool infer_matmul_integer(struct infer *cx)
{
	return output_product(cx, 1, DTYPE_INT32);
}

bool infer_qlinear_matmul(struct infer *cx)
{
	return output_product(cx, 3, infer_input_dtype(cx, 7));
}

bool gemm_shape(struct infer *cx, int a, int b, int c, struct dims *result)
{
	struct dims left = infer_input_shape(cx, a), right = infer_input_shape(cx, b);
	bool flip_left = infer_attr_int(cx, "transA", 0),
	     flip_right = infer_attr_int(cx, "transB", 0);
	dim_t *out = infer_new_dims(cx, 2);

	*result = dims_of(out, 2);
	if (!infer_check_rank(cx, a, 1, 2) || !infer_check_rank(cx, b, 2, 2))
		return false;
	/* ONNX Runtime takes a vector for a row. */
	if (left.count == 1)
		left = infer_join_dims(cx, DIMS(1), left);
	out[0] = layer_dim(left, flip_left);
	out[1] = layer_dim(right, !flip_right);
	return infer_demand_equal(cx, layer_dim(left, !flip_left), layer_dim(right, flip_right),
				  "the inner dimensions") &&
	       (!infer_has_input(cx, c) ||
		infer_broadcast_to(cx, infer_input_shape(cx, c), *result));
}

bool infer_gemm(struct infer *cx)
{
	enum dtype dtype;
	struct dims out;

	return infer_common_dtype(cx, ALL_INPUTS, &dtype) && gemm_shape(cx, 0, 1, 2, &out) &&
	       infer_output_tensor(cx, 0, dtype, out);
}

bool infer_det(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0);

	return infer_check_rank(cx, 0, 2, MAX_RANK) &&
	       infer_demand_equal(cx, layer_dim(data, -2), layer_dim(data, -1),
				  "the rows and the columns") &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   dims_known(data) ? dims_slice(data, 0, data.count - 2) : data);
}
