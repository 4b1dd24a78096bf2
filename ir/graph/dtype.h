/* Element types, and the reading and writing of single elements. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Numbered as in ONNX's TensorProto.DataType. */
enum dtype {
	DTYPE_UNKNOWN,
	DTYPE_FLOAT32,
	DTYPE_UINT8,
	DTYPE_INT8,
	DTYPE_UINT16,
	DTYPE_INT16,
	DTYPE_INT32,
	DTYPE_INT64,
	DTYPE_STRING,
	DTYPE_BOOL,
	DTYPE_FLOAT16,
	DTYPE_FLOAT64,
	DTYPE_UINT32,
	DTYPE_UINT64,
	DTYPE_COMPLEX64,
	DTYPE_COMPLEX128,
	DTYPE_BFLOAT16,
	DTYPE_FLOAT8_E4M3FN,
	DTYPE_FLOAT8_E4M3FNUZ,
	DTYPE_FLOAT8_E5M2,
	DTYPE_FLOAT8_E5M2FNUZ,
	DTYPE_UINT4,
	DTYPE_INT4,
	DTYPE_FLOAT4_E2M1FN,
	DTYPE_FLOAT8_E8M0FNU,
	DTYPE_UINT2,
	DTYPE_INT2,
	DTYPE_COUNT
};

/* DTYPE_UNKNOWN for a number that names no type we know. */
enum dtype dtype_from_onnx(int64_t code);
/* Takes NumPy's names, short ones such as i64, and C's; DTYPE_UNKNOWN for any other. */
enum dtype dtype_from_name(const char *name);
/* As NumPy and ml_dtypes spell it; "?" for DTYPE_UNKNOWN. */
const char *dtype_name(enum dtype dtype);

/* Zero for strings and for DTYPE_UNKNOWN. */
int dtype_bits(enum dtype dtype);
/* The size of `count` packed elements. */
uint64_t dtype_bytes(enum dtype dtype, int64_t count);
bool dtype_is_float(enum dtype dtype);
/* Signed or unsigned, but not bool. */
bool dtype_is_integer(enum dtype dtype);
bool dtype_is_unsigned(enum dtype dtype);

/* Element `index` of packed little-endian integers or bools. A large uint64 wraps around. */
int64_t dtype_load_int(enum dtype dtype, const void *data, size_t index);
/* Element `index` of any type but strings and complex numbers. */
double dtype_load_real(enum dtype dtype, const void *data, size_t index);

/* Sets element `index` of integers, which wrap around, or of bools. */
void dtype_store_int(enum dtype dtype, void *data, size_t index, int64_t number);
/*
 * Sets element `index` of any float type but float8_e8m0fnu to the nearest number, ties to even.
 * What is too large becomes infinite; NaN in a type without infinities; the largest without either.
 */
void dtype_store_real(enum dtype dtype, void *data, size_t index, double number);
/* The number that dtype_store_real would store. */
double dtype_round(enum dtype dtype, double number);
