/* c10's numbers for element types. The libtorch shim reads this file too. */
#pragma once

#include "ir/graph/dtype.h"

static const struct {
	int code;
	enum dtype dtype;
} torch_dtypes[] = {
	{ 0, DTYPE_UINT8 },
	{ 1, DTYPE_INT8 },
	{ 2, DTYPE_INT16 },
	{ 3, DTYPE_INT32 },
	{ 4, DTYPE_INT64 },
	{ 5, DTYPE_FLOAT16 },
	{ 6, DTYPE_FLOAT32 },
	{ 7, DTYPE_FLOAT64 },
	{ 9, DTYPE_COMPLEX64 },
	{ 10, DTYPE_COMPLEX128 },
	{ 11, DTYPE_BOOL },
	{ 15, DTYPE_BFLOAT16 },
	{ 23, DTYPE_FLOAT8_E5M2 },
	{ 24, DTYPE_FLOAT8_E4M3FN },
	{ 25, DTYPE_FLOAT8_E5M2FNUZ },
	{ 26, DTYPE_FLOAT8_E4M3FNUZ },
	{ 27, DTYPE_UINT16 },
	{ 28, DTYPE_UINT32 },
	{ 29, DTYPE_UINT64 },
	{ 44, DTYPE_FLOAT8_E8M0FNU },
};
