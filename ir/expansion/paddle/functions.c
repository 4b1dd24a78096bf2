/* Mathematical functions of one tensor's elements. */
#include "ir/expansion/paddle/nn.h"

#include <math.h>

static struct value *input(struct expander *ex)
{
	return ex_input(ex, "X");
}

static bool is_whole(const struct value *value)
{
	return dtype_is_integer(ex_fact(value)->dtype);
}

/* Paddle gives float32 for the sine of an integer, and the like. */
static struct value *real_input(struct expander *ex)
{
	return is_whole(input(ex)) ? ex_cast(ex, input(ex), DTYPE_FLOAT32) : input(ex);
}

static void expand_as_is(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, ex_row_op(ex), input(ex)));
}

static void expand_real(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, ex_row_op(ex), real_input(ex)));
}

static void expand_to_whole(struct expander *ex)
{
	ex_output(ex, "Out", is_whole(input(ex)) ? input(ex) : EX(ex, ex_row_op(ex), input(ex)));
}

static void expand_round(struct expander *ex)
{
	struct value *x = input(ex);
	double unit = pow(10, ex_attr_real(ex, "decimals", 0));

	if (is_whole(x)) {
		nn_refuse(ex, unit < 1, "integers and negative decimals");
		ex_output(ex, "Out", x);
		return;
	}
	x = nn_with(ex, OP_MUL, x, unit);
	x = ex_is_pir(ex) ? EX(ex, OP_ROUND, x) : nn_round_away(ex, x);
	ex_output(ex, "Out", nn_with(ex, OP_DIV, x, unit));
}

static void expand_trunc(struct expander *ex)
{
	struct value *x = input(ex);

	if (!is_whole(x))
		x = EX(ex, OP_MUL, EX(ex, OP_SIGN, x), EX(ex, OP_FLOOR, EX(ex, OP_ABS, x)));
	ex_output(ex, "Out", x);
}

static void expand_square(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_MUL, input(ex), input(ex)));
}

static void expand_rsqrt(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_RECIPROCAL, EX(ex, OP_SQRT, real_input(ex))));
}

/* Near zero these two lose their digits in the sum with 1, unless that is made in float64. */

static void expand_expm1(struct expander *ex)
{
	struct value *x = real_input(ex), *power = EX(ex, OP_EXP, ex_cast(ex, x, DTYPE_FLOAT64));

	ex_output(ex, "Out", ex_cast(ex, nn_with(ex, OP_SUB, power, 1), ex_dtype(ex, x)));
}

static void expand_log1p(struct expander *ex)
{
	struct value *x = real_input(ex);
	struct value *sum = nn_with(ex, OP_ADD, ex_cast(ex, x, DTYPE_FLOAT64), 1);

	ex_output(ex, "Out", ex_cast(ex, EX(ex, OP_LOG, sum), ex_dtype(ex, x)));
}

static void expand_log2(struct expander *ex)
{
	ex_output(ex, "Out", nn_with(ex, OP_DIV, EX(ex, OP_LOG, real_input(ex)), G_LN2));
}

static void expand_log10(struct expander *ex)
{
	ex_output(ex, "Out", nn_with(ex, OP_DIV, EX(ex, OP_LOG, real_input(ex)), G_LN10));
}

static void expand_logit(struct expander *ex)
{
	double margin = ex_attr_real(ex, "eps", 1e-6);
	struct value *x = margin == 0 ? input(ex) : nn_clip(ex, input(ex), margin, 1 - margin);
	struct value *rest = EX(ex, OP_SUB, nn_number(ex, x, 1), x);

	ex_output(ex, "Out", EX(ex, OP_LOG, EX(ex, OP_DIV, x, rest)));
}

static void expand_is_nan(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_IS_NAN, real_input(ex)));
}

static void expand_against_infinity(struct expander *ex)
{
	ex_output(ex, "Out", nn_with(ex, ex_row_op(ex), EX(ex, OP_ABS, real_input(ex)), INFINITY));
}

/* Paddle first converts the number to the type of the data, so 2.5 times an integer is 2 times. */
static struct value *with_argument(struct expander *ex, enum op op, struct value *x,
				   const char *slot, const char *attr, double neutral)
{
	enum dtype dtype = ex_dtype(ex, x);
	struct value *number = ex_scalar_argument(ex, slot, attr, dtype, neutral);

	if (!ex_is_known(number))
		return EX(ex, op, x, number);
	double known = ex_known_real(ex, number, "the number");

	return fabs(known) < 0x1p53 ? nn_with(ex, op, x, known) : EX(ex, op, x, number);
}

static void expand_scale(struct expander *ex)
{
	bool adds_last = ex_attr_int(ex, "bias_after_scale", 1);
	struct value *x = input(ex);

	if (!adds_last)
		x = with_argument(ex, OP_ADD, x, NULL, "bias", 0);
	x = with_argument(ex, OP_MUL, x, "ScaleTensor", "scale", 1);
	ex_output(ex, "Out", adds_last ? with_argument(ex, OP_ADD, x, NULL, "bias", 0) : x);
}

static void expand_pow(struct expander *ex)
{
	ex_output(ex, "Out", with_argument(ex, OP_POW, input(ex), "FactorTensor", "factor|y", 1));
}

/* An open end is the largest float, or a float just past the largest integer. */
static struct value *clip_bound(struct expander *ex, const char *slot, const char *attr,
				double fallback)
{
	struct value *given = ex_input(ex, slot);
	enum dtype dtype = ex_dtype(ex, input(ex));

	if (given && !ex_is_known(given))
		return ex_as_scalar(ex, given, dtype);
	double bound = given ? ex_known_real(ex, given, slot) : ex_attr_real(ex, attr, fallback);

	return ex_real(ex, dtype,
		       dtype == DTYPE_INT32 ? CLAMP(bound, INT32_MIN, INT32_MAX) : bound);
}

static void expand_clip(struct expander *ex)
{
	ex_output(ex, "Out",
		  EX(ex, OP_CLIP, input(ex), clip_bound(ex, "Min", "min", -INFINITY),
		     clip_bound(ex, "Max", "max", INFINITY)));
}

#define FUNCTION(name, expand, ...)                                                                \
	PADDLE_OP(name, expand, FAMILY_ARITHMETIC, "X", "Out", __VA_ARGS__)
#define TEST(name, expand, ...)                                                                    \
	DESC_OP(name "_v2", expand, FAMILY_ARITHMETIC, "X", "Out", __VA_ARGS__),                   \
		PIR_OP(name, expand, FAMILY_ARITHMETIC, "X", "Out", __VA_ARGS__)

const struct op_definition paddle_functions[] = {
	FUNCTION("abs", expand_as_is, .op = OP_ABS),
	FUNCTION("sign", expand_as_is, .op = OP_SIGN),
	FUNCTION("sqrt", expand_real, .op = OP_SQRT),
	FUNCTION("reciprocal", expand_real, .op = OP_RECIPROCAL),
	FUNCTION("exp", expand_real, .op = OP_EXP),
	FUNCTION("log", expand_real, .op = OP_LOG),
	FUNCTION("erf", expand_real, .op = OP_ERF),
	FUNCTION("sin", expand_real, .op = OP_SIN),
	FUNCTION("cos", expand_real, .op = OP_COS),
	FUNCTION("tan", expand_real, .op = OP_TAN),
	FUNCTION("asin", expand_real, .op = OP_ASIN),
	FUNCTION("acos", expand_real, .op = OP_ACOS),
	FUNCTION("atan", expand_real, .op = OP_ATAN),
	FUNCTION("sinh", expand_real, .op = OP_SINH),
	FUNCTION("cosh", expand_real, .op = OP_COSH),
	FUNCTION("asinh", expand_real, .op = OP_ASINH),
	FUNCTION("acosh", expand_real, .op = OP_ACOSH),
	FUNCTION("atanh", expand_real, .op = OP_ATANH),
	FUNCTION("floor", expand_to_whole, .op = OP_FLOOR),
	FUNCTION("ceil", expand_to_whole, .op = OP_CEIL),
	PIR_OP("rint", expand_to_whole, FAMILY_ARITHMETIC, "X", "Out", .op = OP_ROUND),
	FUNCTION("round", expand_round),
	FUNCTION("trunc", expand_trunc),
	FUNCTION("square", expand_square),
	FUNCTION("rsqrt", expand_rsqrt),
	FUNCTION("expm1", expand_expm1),
	FUNCTION("log1p", expand_log1p),
	FUNCTION("log2", expand_log2),
	FUNCTION("log10", expand_log10),
	FUNCTION("logit", expand_logit),
	TEST("isnan", expand_is_nan),
	TEST("isinf", expand_against_infinity, .op = OP_EQUAL),
	TEST("isfinite", expand_against_infinity, .op = OP_LESS),
	PADDLE_OP("scale", expand_scale, FAMILY_ARITHMETIC, "X ScaleTensor?", "Out"),
	DESC_OP("pow", expand_pow, FAMILY_ARITHMETIC, "X FactorTensor?", "Out"),
	PIR_OP("pow", expand_pow, FAMILY_ARITHMETIC, "X", "Out"),
	PADDLE_OP("clip", expand_clip, FAMILY_ACTIVATION, "X Min? Max?", "Out"),
	{ 0 },
};
