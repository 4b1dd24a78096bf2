#include "ir/shapes/rules/element.h"

#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/real.h"
#include "ir/shapes/rules/rounded.h"

#include <math.h>

/* ONNX Runtime works out the powers of integers in doubles. */
#define MAX_EXACT_POWER ((int64_t)1 << 53)

enum {
	MAX_SYMBOLIC_EXPONENT = 4,
	/* A formula that leaves 32 bits at sizes so small is no size: it is meant to wrap. */
	SMALL_SIZE = 64,
	LARGE_SIZE = 4096,
};

/* An integer result, unless it might have wrapped around in `dtype`. */
static struct element fit_integer(struct infer *cx, enum dtype dtype, dim_t dim)
{
	int bits = dtype_bits(dtype);
	bool is_unsigned = dtype_is_unsigned(dtype);

	if (dtype == DTYPE_BOOL || (dtype == DTYPE_INT64 && dim_is_const(dim)))
		return element_of_dim(dim);
	if (!dtype_is_integer(dtype) || dim == DIM_UNKNOWN ||
	    (is_unsigned && !infer_proves_le(cx, 0, dim)))
		return ELEMENT_UNKNOWN;

	int64_t max = INT64_MAX >> MAX(64 - bits - is_unsigned, 0);
	bool fits = bits < 32 || dim_is_const(dim)
			    ? dim_lower_bound(dim) >= -max - 1 && dim_upper_bound(dim) <= max
			    : integer_stays_within(dim, SMALL_SIZE, max) ||
				      integer_stays_within(dim, LARGE_SIZE, max);

	return fits ? element_of_dim(dim) : ELEMENT_UNKNOWN;
}

/* The upper half of uint64 is stored as negative numbers, which would compute wrongly. */
static bool is_operand(enum dtype dtype, struct element a)
{
	if (dtype_is_float(dtype))
		return a.divisor ? a.dim != DIM_UNKNOWN : !isnan(a.real);
	if (a.divisor != 1 || a.dim == DIM_UNKNOWN)
		return false;
	return dtype != DTYPE_UNKNOWN &&
	       (dtype != DTYPE_UINT64 || !dim_is_const(a.dim) || a.dim >= 0);
}

/* Where no exact result can be had, one that is known to within rounding is the next best. */
static struct element or_rounded(struct infer *cx, struct element exact, enum op op,
				 enum dtype dtype, struct element a, struct element b)
{
	return element_is_unknown(exact) ? rounded_apply(cx, op, dtype, a, b) : exact;
}

static dim_t unary_of_integer(struct infer *cx, enum op op, dim_t a)
{
	switch (op) {
	case OP_NEG:
		return dim_sub(0, a);
	case OP_ABS:
		return integer_abs(cx, a);
	case OP_SIGN:
		return integer_max(cx, integer_min(cx, a, 1), -1);
	case OP_RELU:
		return integer_max(cx, a, 0);
	case OP_NOT:
		return dim_sub(1, a);
	case OP_BITWISE_NOT:
		return dim_sub(-1, a);
	default:
		return DIM_UNKNOWN;
	}
}

struct element element_unary(struct infer *cx, enum op op, enum dtype dtype, struct element a)
{
	if (!is_operand(dtype, a))
		return ELEMENT_UNKNOWN;
	if (rounded_holds(a))
		return rounded_apply(cx, op, dtype, a, a);
	if (dtype_is_float(dtype))
		return or_rounded(cx, real_unary(cx, op, dtype, a), op, dtype, a, a);
	return fit_integer(cx, dtype, unary_of_integer(cx, op, a.dim));
}

static dim_t integer_power(dim_t base, dim_t exponent)
{
	dim_t power = 1;

	if (!dim_is_const(exponent) || exponent < 0 ||
	    exponent > (dim_is_const(base) ? 64 : MAX_SYMBOLIC_EXPONENT))
		return DIM_UNKNOWN;
	while (exponent--)
		power = dim_mul(power, base);
	return integer_stays_within(power, SMALL_SIZE, MAX_EXACT_POWER) ? power : DIM_UNKNOWN;
}

static dim_t binary_of_integers(struct infer *cx, enum op op, dim_t a, dim_t b)
{
	bool numbers = dim_is_const(a) && dim_is_const(b);

	switch (op) {
	case OP_ADD:
		return dim_add(a, b);
	case OP_SUB:
		return dim_sub(a, b);
	case OP_MUL:
		return dim_mul(a, b);
	case OP_DIV:
		return integer_divide(cx, a, b);
	case OP_MOD:
		return dim_mod(a, b);
	case OP_POW:
		return integer_power(a, b);
	case OP_MIN:
	case OP_AND:
		return integer_min(cx, a, b);
	case OP_MAX:
	case OP_OR:
		return integer_max(cx, a, b);
	case OP_XOR:
		return dim_mod(dim_add(a, b), 2);
	case OP_BITWISE_AND:
		return numbers ? dim_const(a & b) : DIM_UNKNOWN;
	case OP_BITWISE_OR:
		return numbers ? dim_const(a | b) : DIM_UNKNOWN;
	case OP_BITWISE_XOR:
		return numbers ? dim_const(a ^ b) : DIM_UNKNOWN;
	default:
		return DIM_UNKNOWN;
	}
}

static dim_t less(struct infer *cx, enum dtype dtype, struct element a, struct element b)
{
	return dtype_is_float(dtype) ? real_less(cx, a, b) : integer_less(cx, a.dim, b.dim);
}

static dim_t equal(struct infer *cx, enum dtype dtype, struct element a, struct element b)
{
	return dtype_is_float(dtype) ? real_equal(cx, a, b) : integer_equal(cx, a.dim, b.dim);
}

struct element element_binary(struct infer *cx, enum op op, enum dtype dtype, struct element a,
			      struct element b)
{
	infer_spend(cx, COST_ELEMENT);
	if (op == OP_AND && (a.dim == 0 || b.dim == 0))
		return element_of_dim(0);
	if (op == OP_OR && (a.dim == 1 || b.dim == 1))
		return element_of_dim(1);
	if (!is_operand(dtype, a) || !is_operand(dtype, b))
		return ELEMENT_UNKNOWN;
	switch (op) {
	case OP_EQUAL:
		return element_of_dim(equal(cx, dtype, a, b));
	case OP_LESS:
		return element_of_dim(less(cx, dtype, a, b));
	case OP_GREATER:
		return element_of_dim(less(cx, dtype, b, a));
	case OP_LESS_OR_EQUAL:
		return element_of_dim(dim_sub(1, less(cx, dtype, b, a)));
	case OP_GREATER_OR_EQUAL:
		return element_of_dim(dim_sub(1, less(cx, dtype, a, b)));
	default:
		if (dtype_is_float(dtype))
			return or_rounded(cx, real_binary(cx, op, dtype, a, b), op, dtype, a, b);
		return fit_integer(cx, dtype, binary_of_integers(cx, op, a.dim, b.dim));
	}
}

struct element element_fmod(struct infer *cx, enum dtype dtype, struct element a, struct element b)
{
	if (!is_operand(dtype, a) || !is_operand(dtype, b))
		return ELEMENT_UNKNOWN;
	if (dtype_is_float(dtype))
		return a.divisor || b.divisor ? ELEMENT_UNKNOWN
					      : real_round(dtype, fmod(a.real, b.real));
	if (infer_proves_le(cx, 0, a.dim))
		return fit_integer(cx, dtype, dim_mod(a.dim, integer_abs(cx, b.dim)));
	return fit_integer(cx, dtype,
			   dim_sub(a.dim, dim_mul(b.dim, integer_divide(cx, a.dim, b.dim))));
}

struct element element_cast(struct infer *cx, enum dtype from, enum dtype to, struct element a)
{
	if (from == to)
		return a;
	if (!is_operand(from, a))
		return ELEMENT_UNKNOWN;
	if (to == DTYPE_BOOL)
		return element_of_dim(dim_sub(1, equal(cx, from, a, element_of_number(from, 0))));
	if (rounded_holds(a))
		return dtype_is_float(to) ? rounded_apply(cx, OP_CAST, to, a, a)
					  : fit_integer(cx, to, rounded_to_integer(cx, a));
	if (dtype_is_float(to))
		return dtype_is_float(from) ? real_convert(to, a) : real_from_integer(to, a.dim);
	return fit_integer(cx, to, dtype_is_float(from) ? real_to_integer(cx, a) : a.dim);
}

struct element element_choose(enum dtype dtype, struct element condition, struct element a,
			      struct element b)
{
	if (dim_is_const(condition.dim))
		return condition.dim ? a : b;
	if (a.divisor == b.divisor && a.dim == b.dim)
		return a;
	if (dtype_is_float(dtype) || !is_operand(dtype, a) || !is_operand(dtype, b))
		return ELEMENT_UNKNOWN;
	return element_of_dim(dim_add(b.dim, dim_mul(condition.dim, dim_sub(a.dim, b.dim))));
}
