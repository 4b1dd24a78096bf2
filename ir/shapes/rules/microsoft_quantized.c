/* Ops of ONNX Runtime's quantizers. A quantized input is followed by its scale and zero point. */
#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/matmul.h"
#include "ir/shapes/rules/operands.h"
#include "ir/shapes/rules/window.h"

static bool output_broadcast(struct infer *cx, input_set operands, enum dtype dtype)
{
	struct dims out = DIMS_SCALAR;

	for (int index = 0; index < infer_input_count(cx); index++)
		if (input_set_has(operands, index) &&
		    !infer_broadcast(cx, out, infer_input_shape(cx, index), &out))
			return false;
	return infer_output_tensor(cx, 0, dtype, out);
}

bool infer_qlinear_binary(struct infer *cx)
{
	return output_broadcast(cx, INPUT(0) | INPUT(3), infer_input_dtype(cx, 0));
}

bool infer_mul_integer(struct infer *cx)
{
	return output_broadcast(cx, INPUT(0) | INPUT(2), DTYPE_INT32);
}

bool infer_qlinear_where(struct infer *cx)
{
	return output_broadcast(cx, INPUT(0) | INPUT(1) | INPUT(4), infer_input_dtype(cx, 1));
}

/* The output's scale and zero point come first. */
bool infer_qlinear_concat(struct infer *cx)
{
	enum {
		FIRST = 2,
		STEP = 3
	};
	int64_t axis = infer_attr_int(cx, "axis", 0);
	int count = infer_input_count(cx), rank = -1;

	if ((count - FIRST) % STEP)
		return infer_fail(
			cx, "each tensor needs a scale and a zero point, but there are %d inputs",
			count);
	for (int index = FIRST; index < count; index += STEP)
		rank = MAX(rank, infer_input_shape(cx, index).count);
	if (rank < 0)
		return infer_output_tensor(cx, 0, infer_input_dtype(cx, 1), DIMS_UNKNOWN);
	if (!infer_axis(cx, &axis, rank))
		return false;

	dim_t *out = infer_new_dims(cx, rank);

	out[axis] = 0;
	for (int index = FIRST; index < count; index += STEP) {
		if (!infer_check_rank(cx, index, rank, rank))
			return false;
		for (int i = 0; i < rank; i++)
			if (i != axis && !infer_unify(cx, &out[i], layer_input_dim(cx, index, i),
						      "the sizes off the axis"))
				return false;
		out[axis] = dim_add(out[axis], layer_input_dim(cx, index, axis));
	}
	return infer_output_tensor(cx, 0, infer_input_dtype(cx, 1), dims_of(out, rank));
}

static bool pool_in_layout(struct infer *cx,
			   bool (*pool)(struct infer *, struct dims, struct dims *))
{
	bool last = infer_attr_int(cx, "channels_last", 0);
	struct dims data = infer_input_shape(cx, 0), out;

	return pool(cx, last ? layer_channels_first(cx, data) : data, &out) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   last ? layer_channels_last(cx, out) : out);
}

bool infer_qlinear_average_pool(struct infer *cx)
{
	return pool_in_layout(cx, pool_shape);
}

bool infer_qlinear_global_average_pool(struct infer *cx)
{
	return pool_in_layout(cx, global_pool_shape);
}

bool infer_qlinear_reduce_mean(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0), axes = infer_attr_ints(cx, "axes");
	bool keep = infer_attr_int(cx, "keepdims", 1);
	axis_set reduced = ~(axis_set)0;

	if (!dims_known(data))
		return layer_output_like(cx, 0, 0);
	return (axes.count <= 0 || operand_axis_set(cx, axes, data.count, &reduced)) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   reduced_shape(cx, data, reduced, keep));
}

/* Without a zero point for the output, that is not quantized. */
bool infer_qgemm(struct infer *cx)
{
	struct dims out;

	return gemm_shape(cx, 0, 3, 6, &out) &&
	       infer_output_tensor(
		       cx, 0, infer_has_input(cx, 8) ? infer_input_dtype(cx, 8) : DTYPE_FLOAT32,
		       out);
}

bool infer_gemm_float8(struct infer *cx)
{
	struct dims out;

	return gemm_shape(cx, 0, 1, 2, &out) &&
	       infer_output_tensor(
		       cx, 0, dtype_from_onnx(infer_attr_int(cx, "dtype", DTYPE_FLOAT32)), out);
}

/* The product has the type of input 2, which is a scale. */
bool infer_scaled_matmul(struct infer *cx)
{
	struct dims out;

	return matmul_shape(cx, infer_input_shape(cx, 0), infer_input_shape(cx, 1), &out) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 2), out);
}

bool infer_matmul_integer16(struct infer *cx)
{
	enum dtype a = infer_input_dtype(cx, 0), b = infer_input_dtype(cx, 1);
	enum dtype dtype = a == DTYPE_UINT16 && b == DTYPE_UINT16 ? DTYPE_UINT32 : DTYPE_INT32;
	struct dims out;

	return matmul_shape(cx, infer_input_shape(cx, 0), infer_input_shape(cx, 1), &out) &&
	       infer_output_tensor(cx, 0, a && b ? dtype : DTYPE_UNKNOWN, out);
}

/* The weights are packed, so attributes give their shape. Only MatMulBnb4 has transB. */
bool infer_packed_matmul(struct infer *cx)
{
	int64_t rows, columns;
	struct dims out;

	return layer_attr_count(cx, "K", 0, &rows) && layer_attr_count(cx, "N", 0, &columns) &&
	       matmul_shape(cx, infer_input_shape(cx, 0),
			    infer_attr_int(cx, "transB", 1) ? DIMS(rows, columns)
							    : DIMS(columns, rows),
			    &out) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), out);
}

/* A Gather that dequantizes. In uint8 data, each byte of the last axis packs several elements. */
bool infer_gather_block_quantized(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0);
	enum dtype stored = infer_input_dtype(cx, 0), dtype = infer_input_dtype(cx, 2);
	int64_t axis = infer_attr_int(cx, "gather_axis", 0), bits;

	if (!dims_known(data))
		return infer_output_tensor(cx, 0, dtype, DIMS_UNKNOWN);
	if (!infer_axis(cx, &axis, data.count) || !layer_attr_count(cx, "bits", 4, &bits))
		return false;
	if (stored == DTYPE_UINT8 || stored == DTYPE_UNKNOWN)
		data = layer_with_last(cx, data,
				       stored && 8 % bits == 0
					       ? dim_mul(layer_dim(data, -1), 8 / bits)
					       : DIM_UNKNOWN);

	struct dims head = infer_join_dims(cx, dims_slice(data, 0, axis), infer_input_shape(cx, 1));

	return infer_output_tensor(
		cx, 0, dtype, infer_join_dims(cx, head, dims_slice(data, axis + 1, data.count)));
}
