/* Arithmetic on formulas that uses what the nodes so far have demanded of the sizes. */
#pragma once

#include "ir/shapes/rule.h"

dim_t integer_min(struct infer *cx, dim_t a, dim_t b);
dim_t integer_max(struct infer *cx, dim_t a, dim_t b);
dim_t integer_abs(struct infer *cx, dim_t a);
/* The quotient, rounded toward zero. */
dim_t integer_divide(struct infer *cx, dim_t a, dim_t b);
/* Each is 1 or 0, a short formula that comes to one of them, or unknown. */
dim_t integer_less(struct infer *cx, dim_t a, dim_t b);
dim_t integer_equal(struct infer *cx, dim_t a, dim_t b);
/* Whether its magnitude is at most `limit` when every symbol has this size. */
bool integer_stays_within(dim_t a, int64_t size, int64_t limit);
