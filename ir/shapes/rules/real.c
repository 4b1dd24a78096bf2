/*
 * A float that follows the input sizes is kept as a ratio: a formula over a positive number. The
 * float that a run computes equals the ratio whenever its type can hold the ratio, and otherwise
 * lies between the same two integers, as long as the formula stays below 2^23. So any ratio may be
 * rounded to an integer, but only one over a power of two is exact and fit for more arithmetic.
 */
#include "ir/shapes/rules/real.h"

#include "ir/shapes/rules/integer.h"

#include <float.h>
#include <math.h>

enum {
	MAX_NUMERATOR = 1 << 23,
	MAX_DIVISOR = 1 << 16,
	/* A formula that passes MAX_NUMERATOR at this size would do so in real use. */
	USUAL_SIZE = 1024,
	/* Factors such as 0.1 and 1/3 are recognized up to this denominator. */
	MAX_ROUNDED_DIVISOR = 100,
	MAX_ODD_FACTOR = 255,
};

static bool fits_small_float(double real, int digits, int min_exponent, int max_exponent)
{
	int exponent;
	double scaled = ldexp(frexp(real, &exponent), digits);

	return scaled == floor(scaled) && exponent >= min_exponent && exponent <= max_exponent;
}

struct element real_round(enum dtype dtype, double real)
{
	if (isnan(real))
		return ELEMENT_UNKNOWN;
	if (dtype == DTYPE_FLOAT64)
		return element_of_real(real);
	if (dtype == DTYPE_FLOAT32 && (fabs(real) <= FLT_MAX || isinf(real)))
		return element_of_real((float)real);
	/* Engines may carry a half as a float from node to node, so only exact ones are sure. */
	if ((dtype == DTYPE_FLOAT16 && isfinite(real) && fits_small_float(real, 11, -13, 16)) ||
	    (dtype == DTYPE_BFLOAT16 && isfinite(real) && fits_small_float(real, 8, -125, 128)))
		return element_of_real(real);
	return ELEMENT_UNKNOWN;
}

static struct element ratio(enum dtype dtype, dim_t numerator, int64_t divisor)
{
	if (dim_is_const(numerator))
		return real_round(dtype, (double)numerator / (double)divisor);
	if ((dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64) || divisor > MAX_DIVISOR)
		return ELEMENT_UNKNOWN;
	for (int64_t factor = 2, rest = divisor; rest > 1; factor++) {
		for (; rest % factor == 0; rest /= factor) {
			dim_t reduced = dim_exact_div(numerator, factor);

			if (reduced != DIM_UNKNOWN) {
				numerator = reduced;
				divisor /= factor;
			}
		}
	}
	if (!integer_stays_within(numerator, USUAL_SIZE, MAX_NUMERATOR))
		return ELEMENT_UNKNOWN;
	return (struct element){ .dim = numerator, .divisor = divisor };
}

static bool as_number(struct element a, double *real)
{
	if (!element_is_const(a))
		return false;
	*real = element_to_real(a);
	return true;
}

/* The ratio that the float equals at all sizes, or an unknown. */
static struct element as_exact_ratio(struct element a)
{
	if (a.divisor)
		return a.divisor & (a.divisor - 1) ? ELEMENT_UNKNOWN : a;
	for (int64_t divisor = 1; divisor <= MAX_DIVISOR; divisor *= 2) {
		double scaled = a.real * (double)divisor;

		if (scaled == floor(scaled) && fabs(scaled) <= MAX_NUMERATOR)
			return (struct element){ .dim = (int64_t)scaled, .divisor = divisor };
	}
	return ELEMENT_UNKNOWN;
}

/*
 * As a factor, a number may stand for a ratio that it misses by a quarter of its last place at
 * most: a product that should be a float of this type then still rounds to that float.
 */
static struct element as_factor(enum dtype dtype, struct element a)
{
	struct element exact = as_exact_ratio(a);
	int digits = dtype == DTYPE_FLOAT64 ? DBL_MANT_DIG : FLT_MANT_DIG;

	if (a.divisor)
		return exact;
	if (exact.dim == 0 || (!element_is_unknown(exact) &&
			       llabs(exact.dim / (exact.dim & -exact.dim)) <= MAX_ODD_FACTOR))
		return exact;
	for (int divisor = 3; divisor <= MAX_ROUNDED_DIVISOR; divisor++) {
		double whole = nearbyint(a.real * divisor);

		if (fabs(whole) <= MAX_ODD_FACTOR &&
		    fabs(fma(a.real, divisor, -whole)) <= ldexp(fabs(whole), -digits - 1))
			return (struct element){ .dim = (int64_t)whole, .divisor = divisor };
	}
	return ELEMENT_UNKNOWN;
}

/* Brings two exact ratios to one divisor, which it returns. */
static int64_t align_ratios(struct element a, struct element b, dim_t *x, dim_t *y)
{
	a = as_exact_ratio(a);
	b = as_exact_ratio(b);

	int64_t divisor = MAX(a.divisor, b.divisor);

	*x = dim_mul(a.dim, divisor / a.divisor);
	*y = dim_mul(b.dim, divisor / b.divisor);
	return divisor;
}

struct element real_from_integer(enum dtype dtype, dim_t dim)
{
	/* Going through a double would round twice. */
	if (dim_is_const(dim) && dtype == DTYPE_FLOAT32)
		return element_of_real((float)dim);
	return ratio(dtype, dim, 1);
}

dim_t real_to_integer(struct infer *cx, struct element a)
{
	if (a.divisor)
		return integer_divide(cx, a.dim, a.divisor);
	return fabs(a.real) < 0x1p63 ? dim_const((int64_t)a.real) : DIM_UNKNOWN;
}

struct element real_convert(enum dtype to, struct element a)
{
	return a.divisor ? ratio(to, a.dim, a.divisor) : real_round(to, a.real);
}

static double unary_of_number(enum op op, double a)
{
	switch (op) {
	case OP_NEG:
		return -a;
	case OP_ABS:
		return fabs(a);
	case OP_SIGN:
		return isnan(a) ? a : (a > 0) - (a < 0);
	case OP_RELU:
		return a < 0 ? 0 : a;
	case OP_FLOOR:
		return floor(a);
	case OP_CEIL:
		return ceil(a);
	case OP_ROUND:
		return nearbyint(a);
	case OP_SQRT:
		return sqrt(a);
	case OP_RECIPROCAL:
		return a == 0 ? NAN : 1 / a;
	default:
		return NAN;
	}
}

/* Halves go to the even neighbour: those are rounded down where the whole part is even. */
static dim_t round_ratio(struct element a)
{
	if (a.divisor == 1)
		return a.dim;

	dim_t odd = dim_mod(dim_floordiv(a.dim, a.divisor), 2);

	return dim_floordiv(dim_add(dim_add(a.dim, a.divisor / 2 - 1), odd), a.divisor);
}

struct element real_unary(struct infer *cx, enum op op, enum dtype dtype, struct element a)
{
	double number;

	if (as_number(a, &number))
		return real_round(dtype, unary_of_number(op, number));
	switch (op) {
	case OP_NEG:
		return ratio(dtype, dim_sub(0, a.dim), a.divisor);
	case OP_ABS:
		return ratio(dtype, integer_abs(cx, a.dim), a.divisor);
	case OP_RELU:
		return ratio(dtype, integer_max(cx, a.dim, 0), a.divisor);
	case OP_FLOOR:
		return ratio(dtype, dim_floordiv(a.dim, a.divisor), 1);
	case OP_CEIL:
		return ratio(dtype, dim_ceildiv(a.dim, a.divisor), 1);
	case OP_ROUND:
		return ratio(dtype, round_ratio(as_exact_ratio(a)), 1);
	default:
		return ELEMENT_UNKNOWN;
	}
}

/* Libraries round a power differently, so only one that needs no rounding is sure. */
static double exact_power(double base, double exponent)
{
	double power = pow(base, exponent);

	return isfinite(power) && fits_small_float(power, FLT_MANT_DIG, FLT_MIN_EXP, FLT_MAX_EXP)
		       ? power
		       : NAN;
}

static double binary_of_numbers(enum op op, double a, double b)
{
	if (isnan(a) || isnan(b))
		return NAN;
	switch (op) {
	case OP_ADD:
		return a + b;
	case OP_SUB:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV:
		return b == 0 ? NAN : a / b;
	case OP_POW:
		return exact_power(a, b);
	case OP_MIN:
		return MIN(a, b);
	case OP_MAX:
		return MAX(a, b);
	default:
		return NAN;
	}
}

static struct element multiply_ratios(enum dtype dtype, struct element a, struct element b)
{
	a = as_factor(dtype, a);
	b = as_factor(dtype, b);
	return ratio(dtype, dim_mul(a.dim, b.dim), a.divisor * b.divisor);
}

static struct element divide_ratios(enum dtype dtype, struct element a, struct element b)
{
	dim_t x, y;

	align_ratios(a, b, &x, &y);
	if (!dim_is_const(y))
		return dim_proves_different(y, 0) ? ratio(dtype, dim_exact_div(x, y), 1)
						  : ELEMENT_UNKNOWN;
	if (y == 0)
		return ELEMENT_UNKNOWN;
	return y > 0 ? ratio(dtype, x, y) : ratio(dtype, dim_sub(0, x), -y);
}

struct element real_binary(struct infer *cx, enum op op, enum dtype dtype, struct element a,
			   struct element b)
{
	double first, second;
	dim_t x, y;

	if (as_number(a, &first) && as_number(b, &second))
		return real_round(dtype, binary_of_numbers(op, first, second));
	if (op == OP_MUL)
		return multiply_ratios(dtype, a, b);
	if (op == OP_DIV)
		return divide_ratios(dtype, a, b);
	if (op == OP_POW && as_number(b, &second) && second == 2)
		return multiply_ratios(dtype, a, a);

	int64_t divisor = align_ratios(a, b, &x, &y);

	switch (op) {
	case OP_ADD:
		return ratio(dtype, dim_add(x, y), divisor);
	case OP_SUB:
		return ratio(dtype, dim_sub(x, y), divisor);
	case OP_MIN:
		return ratio(dtype, integer_min(cx, x, y), divisor);
	case OP_MAX:
		return ratio(dtype, integer_max(cx, x, y), divisor);
	default:
		return ELEMENT_UNKNOWN;
	}
}

dim_t real_less(struct infer *cx, struct element a, struct element b)
{
	dim_t x, y;

	if (!a.divisor && !b.divisor)
		return a.real < b.real;
	align_ratios(a, b, &x, &y);
	return integer_less(cx, x, y);
}

dim_t real_equal(struct infer *cx, struct element a, struct element b)
{
	dim_t x, y;

	if (!a.divisor && !b.divisor)
		return a.real == b.real;
	align_ratios(a, b, &x, &y);
	return integer_equal(cx, x, y);
}
