/* Linear quantization: the shape stays, and the type changes. */
#include "ir/shapes/rules/layer.h"

/* There is one scale for the tensor, one for each index of an axis, or one for each block of it. */
static bool demand_scales(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0), scales = infer_input_shape(cx, 1);
	int64_t axis = infer_attr_int(cx, "axis", 1), block = infer_attr_int(cx, "block_size", 0);

	if (block < 0)
		return infer_fail(cx, "block_size is %" PRId64 " but must not be negative", block);
	if (!dims_known(data) || !dims_known(scales) || !dim_proves_le(2, dims_product(scales)))
		return true;
	if (!infer_axis(cx, &axis, data.count))
		return false;
	if (!block)
		return layer_demand_elements(cx, 1, data.at[axis],
					     "the number of scales and the axis's size");

	dim_t *blocks = infer_copy_dims(cx, data);

	blocks[axis] = dim_ceildiv(blocks[axis], block);
	return layer_demand_shape(cx, 1, dims_of(blocks, data.count), "the scales and the blocks");
}

/* The attribute output_dtype overrides the type that the inputs suggest. */
static bool output_converted(struct infer *cx, enum dtype dtype)
{
	int64_t code = infer_attr_int(cx, "output_dtype", 0);

	return demand_scales(cx) && infer_output_tensor(cx, 0, code ? dtype_from_onnx(code) : dtype,
							infer_input_shape(cx, 0));
}

bool infer_quantize_linear(struct infer *cx)
{
	return output_converted(cx,
				infer_has_input(cx, 2) ? infer_input_dtype(cx, 2) : DTYPE_UINT8);
}

bool infer_dequantize_linear(struct infer *cx)
{
	enum dtype quantized;

	return infer_common_dtype(cx, INPUT(0) | INPUT(2), &quantized) &&
	       output_converted(cx, infer_input_dtype(cx, 1));
}

bool infer_dynamic_quantize_linear(struct infer *cx)
{
	return infer_output_tensor(cx, 0, DTYPE_UINT8, infer_input_shape(cx, 0)) &&
	       infer_output_tensor(cx, 1, DTYPE_FLOAT32, DIMS_SCALAR) &&
	       infer_output_tensor(cx, 2, DTYPE_UINT8, DIMS_SCALAR);
}
