#include "ir/graph/paddle.h"

static const enum dtype by_code[] = {
	[0] = DTYPE_BOOL,        [1] = DTYPE_INT16,          [2] = DTYPE_INT32,
	[3] = DTYPE_INT64,       [4] = DTYPE_FLOAT16,        [5] = DTYPE_FLOAT32,
	[6] = DTYPE_FLOAT64,     [19] = DTYPE_UINT64,        [20] = DTYPE_UINT8,
	[21] = DTYPE_INT8,       [22] = DTYPE_BFLOAT16,      [23] = DTYPE_COMPLEX64,
	[24] = DTYPE_COMPLEX128, [32] = DTYPE_FLOAT8_E4M3FN, [33] = DTYPE_FLOAT8_E5M2,
	[37] = DTYPE_UINT32,     [38] = DTYPE_UINT64,
};

enum dtype dtype_from_paddle(int64_t code)
{
	return (uint64_t)code < G_N_ELEMENTS(by_code) ? by_code[code] : DTYPE_UNKNOWN;
}

int dtype_to_paddle(enum dtype dtype)
{
	/* Backwards, so that uint64 does not become size_t. */
	for (int code = G_N_ELEMENTS(by_code) - 1; dtype && code >= 0; code--)
		if (by_code[code] == dtype)
			return code;
	return -1;
}

static const char *name_at(struct slot_names names, uint32_t index)
{
	return index < names.count ? names.at[index] : "";
}

const char *node_input_slot(const struct node *node, uint32_t index)
{
	return node->type->slots ? name_at(node->type->slots->inputs, index) : "";
}

const char *node_output_slot(const struct node *node, uint32_t index)
{
	return node->type->slots ? name_at(node->type->slots->outputs, index) : "";
}
