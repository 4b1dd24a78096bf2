/* What the passes that fuse several nodes into one look for. */
#pragma once

#include "passes/rewrites/movement.h"

/* Before this opset, arithmetic broadcasts by attribute and not as NumPy does. */
enum {
	FIRST_BROADCASTING_OPSET = 7
};

/* Like rw_producer, but only in the block of the node in hand: no work may move into a loop. */
struct node *local_producer(const struct rewriter *rw, const struct value *value, enum op op);
/* The same for a value that has one use, so that its producer goes away with its user. */
struct node *sole_producer(const struct rewriter *rw, const struct value *value, enum op op);

/* The number of a constant that has one element, and so few axes that it adds none to `rank`. */
bool constant_number(struct rewriter *rw, const struct value *value, int rank, double *number);
/* Whether a constant of this type is the number, but for rounding. */
bool is_near(enum dtype dtype, double constant, double number);

/* Runtimes have kernels for these, wherever they have one for floats at all. */
static inline bool is_float_or_half(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT16;
}
