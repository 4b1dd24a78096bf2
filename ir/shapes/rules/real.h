/* The floating-point half of element.h. */
#pragma once

#include "ir/shapes/rules/element.h"

/* The number as `dtype` would hold it; unknown where engines differ on that. */
struct element real_round(enum dtype dtype, double real);
struct element real_from_integer(enum dtype dtype, dim_t dim);
/* Rounds toward zero. */
dim_t real_to_integer(struct infer *cx, struct element a);
struct element real_convert(enum dtype to, struct element a);

struct element real_unary(struct infer *cx, enum op op, enum dtype dtype, struct element a);
struct element real_binary(struct infer *cx, enum op op, enum dtype dtype, struct element a,
			   struct element b);
/* As integer_less and integer_equal. */
dim_t real_less(struct infer *cx, struct element a, struct element b);
dim_t real_equal(struct infer *cx, struct element a, struct element b);
