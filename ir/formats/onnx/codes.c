#include "ir/formats/onnx/codes.h"

#include <string.h>

uint32_t attr_items_field(int kind)
{
	static const uint8_t fields[ONNX_ATTR_KIND_COUNT] = {
		[ONNX_ATTR_FLOAT] = 2,          [ONNX_ATTR_INT] = 3,
		[ONNX_ATTR_STRING] = 4,         [ONNX_ATTR_TENSOR] = 5,
		[ONNX_ATTR_GRAPH] = 6,          [ONNX_ATTR_FLOATS] = 7,
		[ONNX_ATTR_INTS] = 8,           [ONNX_ATTR_STRINGS] = 9,
		[ONNX_ATTR_TENSORS] = 10,       [ONNX_ATTR_GRAPHS] = 11,
		[ONNX_ATTR_TYPE] = 14,          [ONNX_ATTR_TYPES] = 15,
		[ONNX_ATTR_SPARSE_TENSOR] = 22, [ONNX_ATTR_SPARSE_TENSORS] = 23,
	};

	return kind > 0 && kind < ONNX_ATTR_KIND_COUNT ? fields[kind] : 0;
}

enum tensor_field tensor_typed_field(enum dtype dtype)
{
	switch (dtype) {
	case DTYPE_FLOAT32:
	case DTYPE_COMPLEX64:
		return TENSOR_FLOAT_DATA;
	case DTYPE_FLOAT64:
	case DTYPE_COMPLEX128:
		return TENSOR_DOUBLE_DATA;
	case DTYPE_INT64:
		return TENSOR_INT64_DATA;
	case DTYPE_UINT32:
	case DTYPE_UINT64:
		return TENSOR_UINT64_DATA;
	default:
		return TENSOR_INT32_DATA;
	}
}

uint64_t tensor_varint(enum dtype dtype, const void *element, size_t width)
{
	uint64_t number = 0;

	if (dtype == DTYPE_INT8 || dtype == DTYPE_INT16 || dtype == DTYPE_INT32)
		return dtype_load_int(dtype, element, 0);
	memcpy(&number, element, width);
	return number;
}
