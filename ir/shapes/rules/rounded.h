/*
 * Sizes that come out of inexact float arithmetic, such as floor(height * (800 / width)). No
 * formula gives them at every size, so they are lost; but they are known to within rounding, which
 * can decide a later minimum, such as the k of a TopK.
 */
#pragma once

#include "ir/shapes/rules/element.h"

/* Whether the float is such a result. Only the functions here compute with it. */
bool rounded_holds(struct element a);
/* Unknown unless the operands follow the inputs' sizes. A unary op takes its operand twice. */
struct element rounded_apply(struct infer *cx, enum op op, enum dtype dtype, struct element a,
			     struct element b);
/* Rounds toward zero. */
dim_t rounded_to_integer(struct infer *cx, struct element a);
/* As infer_proves_le, for a number and a formula over such sizes. False for any other pair. */
bool rounded_proves_le(struct infer *cx, dim_t a, dim_t b);
