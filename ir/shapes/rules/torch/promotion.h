/* The type in which PyTorch combines values of different types. Unknown types stay unknown. */
#pragma once

#include "ir/shapes/rules/torch/arguments.h"

/* What Python's floats become, unless a program changes it. */
#define DEFAULT_FLOAT DTYPE_FLOAT32

static inline bool dtype_is_complex(enum dtype dtype)
{
	return dtype == DTYPE_COMPLEX64 || dtype == DTYPE_COMPLEX128;
}

/* As torch.promote_types. */
enum dtype promote_types(enum dtype a, enum dtype b);
/* As torch.result_type: a number or a tensor of rank 0 counts only if it is of a higher kind. */
enum dtype promote_operands(const struct argument *operands, int count);

/* Of a tensor that is made from a Python number of this type. */
enum dtype promote_number(enum dtype dtype);
/* Integers and bools become floats; become int64; complex numbers become their parts' type. */
enum dtype promote_to_float(enum dtype dtype);
enum dtype promote_to_long(enum dtype dtype);
enum dtype real_part_type(enum dtype dtype);
/* The reverse of the last. */
enum dtype complex_type_of(enum dtype part);
