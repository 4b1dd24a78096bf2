/* Numbers that ONNX's messages use, for the code that handles them without protobuf-c. */
#pragma once

#include "ir/graph/dtype.h"

enum model_field {
	MODEL_IR_VERSION = 1,
	MODEL_PRODUCER = 2,
	MODEL_PRODUCER_VERSION = 3,
	MODEL_DOC = 6,
	MODEL_GRAPH = 7,
	MODEL_OPSETS = 8,
	MODEL_PROPERTIES = 14,
	MODEL_FUNCTIONS = 25,
};

enum opset_field {
	OPSET_DOMAIN = 1,
	OPSET_VERSION = 2,
};

enum property_field {
	PROPERTY_KEY = 1,
	PROPERTY_VALUE = 2,
};

enum function_field {
	FUNCTION_NAME = 1,
	FUNCTION_INPUTS = 4,
	FUNCTION_OUTPUTS = 5,
	FUNCTION_REQUIRED_ATTRS = 6,
	FUNCTION_NODES = 7,
	FUNCTION_DOC = 8,
	FUNCTION_OPSETS = 9,
	FUNCTION_DOMAIN = 10,
	FUNCTION_DEFAULT_ATTRS = 11,
	FUNCTION_VALUE_INFOS = 12,
	FUNCTION_OVERLOAD = 13,
	FUNCTION_PROPERTIES = 14,
};

enum graph_field {
	GRAPH_NODES = 1,
	GRAPH_NAME = 2,
	GRAPH_INITIALIZERS = 5,
	GRAPH_DOC = 10,
	GRAPH_INPUTS = 11,
	GRAPH_OUTPUTS = 12,
	GRAPH_VALUE_INFOS = 13,
	GRAPH_SPARSE_INITIALIZERS = 15,
	GRAPH_PROPERTIES = 16,
};

enum node_field {
	NODE_INPUTS = 1,
	NODE_OUTPUTS = 2,
	NODE_NAME = 3,
	NODE_OP_TYPE = 4,
	NODE_ATTRS = 5,
	NODE_DOC = 6,
	NODE_DOMAIN = 7,
	NODE_OVERLOAD = 8,
	NODE_PROPERTIES = 9,
};

/* See attr_items_field for the others. */
enum attr_field {
	ATTRIBUTE_NAME = 1,
	ATTRIBUTE_DOC = 13,
	ATTRIBUTE_KIND = 20,
	ATTRIBUTE_REFERENCE = 21,
};

enum value_info_field {
	VALUE_INFO_NAME = 1,
	VALUE_INFO_TYPE = 2,
	VALUE_INFO_DOC = 3,
	VALUE_INFO_PROPERTIES = 4,
};

enum sparse_field {
	SPARSE_VALUES = 1,
	SPARSE_INDICES = 2,
	SPARSE_DIMS = 3,
};

enum tensor_field {
	TENSOR_DIMS = 1,
	TENSOR_DTYPE = 2,
	TENSOR_FLOAT_DATA = 4,
	TENSOR_INT32_DATA = 5,
	TENSOR_STRING_DATA = 6,
	TENSOR_INT64_DATA = 7,
	TENSOR_NAME = 8,
	TENSOR_RAW_DATA = 9,
	TENSOR_DOUBLE_DATA = 10,
	TENSOR_UINT64_DATA = 11,
	TENSOR_DOC = 12,
	TENSOR_EXTERNAL_DATA = 13,
	TENSOR_DATA_LOCATION = 14,
	TENSOR_PROPERTIES = 16,
	TENSOR_LEFT_IN_FILE = 536870000,
};

enum {
	DATA_LOCATION_EXTERNAL = 1
};

/* AttributeProto.AttributeType */
enum onnx_attr_kind {
	ONNX_ATTR_UNDEFINED,
	ONNX_ATTR_FLOAT,
	ONNX_ATTR_INT,
	ONNX_ATTR_STRING,
	ONNX_ATTR_TENSOR,
	ONNX_ATTR_GRAPH,
	ONNX_ATTR_FLOATS,
	ONNX_ATTR_INTS,
	ONNX_ATTR_STRINGS,
	ONNX_ATTR_TENSORS,
	ONNX_ATTR_GRAPHS,
	ONNX_ATTR_SPARSE_TENSOR,
	ONNX_ATTR_SPARSE_TENSORS,
	ONNX_ATTR_TYPE,
	ONNX_ATTR_TYPES,
	ONNX_ATTR_KIND_COUNT
};

/* The field that holds the items of an attribute of this kind; 0 if there is none. */
uint32_t attr_items_field(int kind);
/* The field that holds elements of this type, unless they are raw bytes. */
enum tensor_field tensor_typed_field(enum dtype dtype);
/* The number that stands in such a field of varints for the `width` bytes at `element`. */
uint64_t tensor_varint(enum dtype dtype, const void *element, size_t width);
