/*
 * Arithmetic on the elements of small tensors. Each function gives what a run would compute, or an
 * unknown. `dtype` is that of the operands.
 */
#pragma once

#include "ir/shapes/rule.h"

#define ELEMENT_UNKNOWN ((struct element){ .dim = DIM_UNKNOWN, .divisor = 1 })

static inline bool element_is_unknown(struct element element)
{
	return element.divisor && element.dim == DIM_UNKNOWN;
}

struct element element_unary(struct infer *cx, enum op op, enum dtype dtype, struct element a);
/* Comparisons give bools. OP_MOD follows the sign of the divisor. */
struct element element_binary(struct infer *cx, enum op op, enum dtype dtype, struct element a,
			      struct element b);
/* The remainder with the sign of the dividend. */
struct element element_fmod(struct infer *cx, enum dtype dtype, struct element a, struct element b);
struct element element_cast(struct infer *cx, enum dtype from, enum dtype to, struct element a);
/* `a` where the bool `condition` holds, and otherwise `b`. */
struct element element_choose(enum dtype dtype, struct element condition, struct element a,
			      struct element b);

static inline struct element element_of_number(enum dtype dtype, int number)
{
	return dtype_is_float(dtype) ? element_of_real(number) : element_of_dim(number);
}
