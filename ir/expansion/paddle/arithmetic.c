/* Arithmetic, comparison and logic on the elements of several tensors. */
#include "ir/expansion/paddle/nn.h"

#include <math.h>

struct pair {
	struct value *x, *y;
};

/* A ProgramDesc's `axis` says where among the axes of one operand those of the other begin. */
static void align(struct expander *ex, struct pair *pair, int64_t axis)
{
	int x_rank = ex_rank(ex, pair->x), y_rank = ex_rank(ex, pair->y);
	int few = MIN(x_rank, y_rank), many = MAX(x_rank, y_rank);
	struct value **lesser = x_rank < y_rank ? &pair->x : &pair->y;

	if (few == many || !few)
		return;
	nn_refuse(ex, axis < 0 || axis > many - few, "an axis at which the operands do not fit");
	if (!ex_has_failed(ex))
		*lesser = ex_unsqueeze(ex, *lesser, ex_counting(ex, few, many - few - (int)axis));
}

static struct pair operands(struct expander *ex)
{
	struct pair pair = { ex_input(ex, "X|X1|Input"), ex_input(ex, "Y|X2|Other") };
	int64_t axis = ex_attr_int(ex, "axis", -1);

	if (axis != -1)
		align(ex, &pair, axis);
	return pair;
}

static bool is_bool(const struct value *value)
{
	return ex_fact(value)->dtype == DTYPE_BOOL;
}

/* Paddle also adds and orders bools. */
static struct value *as_number(struct expander *ex, struct value *value)
{
	return is_bool(value) ? ex_cast(ex, value, DTYPE_INT32) : value;
}

static void expand_binary(struct expander *ex)
{
	struct pair pair = operands(ex);
	struct value *result = EX(ex, ex_row_op(ex), as_number(ex, pair.x), as_number(ex, pair.y));

	ex_output(ex, "Out", is_bool(pair.x) ? ex_cast(ex, result, DTYPE_BOOL) : result);
}

static struct value *differ(struct expander *ex, struct value *x, struct value *y)
{
	return EX(ex, OP_NOT, EX(ex, OP_EQUAL, x, y));
}

/* With the sign of the divisor. */
static struct value *remainder_of(struct expander *ex, struct pair pair)
{
	if (!dtype_is_float(ex_dtype(ex, pair.x)))
		return EX(ex, OP_MOD, pair.x, pair.y);
	struct value *rest =
		ex_node(ex, OP_MOD, VALUES(pair.x, pair.y), ATTRS(ex_int_attr(ex, "fmod", 1)));
	struct value *is_opposed =
		nn_with(ex, OP_LESS, EX(ex, OP_MUL, rest, EX(ex, OP_SIGN, pair.y)), 0);

	return EX(ex, OP_WHERE, is_opposed, EX(ex, OP_ADD, rest, pair.y), rest);
}

static void expand_remainder(struct expander *ex)
{
	ex_output(ex, "Out", remainder_of(ex, operands(ex)));
}

static void expand_floor_divide(struct expander *ex)
{
	struct pair pair = operands(ex);
	struct value *whole = EX(ex, OP_SUB, pair.x, remainder_of(ex, pair));
	struct value *quotient = EX(ex, OP_DIV, whole, pair.y);

	ex_output(ex, "Out",
		  dtype_is_float(ex_dtype(ex, pair.x)) ? EX(ex, OP_ROUND, quotient) : quotient);
}

static struct value *unless_nan(struct expander *ex, struct value *value, struct value *other)
{
	if (!dtype_is_float(ex_dtype(ex, value)))
		return value;
	return EX(ex, OP_WHERE, EX(ex, OP_IS_NAN, value), other, value);
}

static void expand_extreme_of_numbers(struct expander *ex)
{
	struct pair pair = operands(ex);

	ex_output(ex, "Out",
		  EX(ex, ex_row_op(ex), unless_nan(ex, pair.x, pair.y),
		     unless_nan(ex, pair.y, pair.x)));
}

static void expand_heaviside(struct expander *ex)
{
	struct pair pair = operands(ex);
	struct value *step = ex_cast(ex, nn_with(ex, OP_GREATER, pair.x, 0), ex_dtype(ex, pair.x));

	ex_output(ex, "Out", EX(ex, OP_WHERE, nn_with(ex, OP_EQUAL, pair.x, 0), pair.y, step));
}

/* Also true of -0, whose reciprocal is negative. */
static struct value *has_minus(struct expander *ex, struct value *value)
{
	return nn_with(ex, OP_LESS, EX(ex, OP_ADD, value, EX(ex, OP_RECIPROCAL, value)), 0);
}

static struct value *with_sign_of(struct expander *ex, struct value *size, struct value *other)
{
	return EX(ex, OP_WHERE, has_minus(ex, other), EX(ex, OP_NEG, size), size);
}

static void expand_copysign(struct expander *ex)
{
	struct pair pair = operands(ex);

	nn_refuse(ex, !dtype_is_float(ex_dtype(ex, pair.x)), "integers");
	ex_output(ex, "Out", with_sign_of(ex, EX(ex, OP_ABS, pair.x), pair.y));
}

static void expand_atan2(struct expander *ex)
{
	struct pair pair = operands(ex);
	struct value *rise = EX(ex, OP_ABS, pair.x), *run = EX(ex, OP_ABS, pair.y);
	/* Equal sides may be zeros or infinities, which have no quotient. */
	struct value *slope = EX(ex, OP_WHERE, EX(ex, OP_EQUAL, rise, run), EX(ex, OP_SIGN, rise),
				 EX(ex, OP_DIV, rise, run));
	struct value *angle = EX(ex, OP_ATAN, slope);

	nn_refuse(ex, !dtype_is_float(ex_dtype(ex, pair.x)), "integers");
	angle = EX(ex, OP_WHERE, has_minus(ex, pair.y),
		   EX(ex, OP_SUB, nn_number(ex, angle, G_PI), angle), angle);
	ex_output(ex, "Out", with_sign_of(ex, angle, pair.x));
}

static void expand_lerp(struct expander *ex)
{
	struct pair pair = operands(ex);
	struct value *way = EX(ex, OP_MUL, ex_input(ex, "Weight"), EX(ex, OP_SUB, pair.y, pair.x));

	ex_output(ex, "Out", EX(ex, OP_ADD, pair.x, way));
}

/* ONNX's Sum takes only floats. */
static void expand_sum(struct expander *ex)
{
	struct value_list terms = ex_inputs(ex, "X");
	struct value *sum = terms.at[0];

	for (uint32_t i = 1; i < terms.count; i++)
		sum = EX(ex, OP_ADD, sum, terms.at[i]);
	ex_output(ex, "Out", sum);
}

/* Paddle converts the second operand of a comparison to the type of the first. */
static struct pair compared(struct expander *ex)
{
	struct pair pair = operands(ex);

	if (!ex_is_pir(ex) && ex_fact(pair.x)->dtype)
		pair.y = ex_cast(ex, pair.y, ex_fact(pair.x)->dtype);
	return (struct pair){ as_number(ex, pair.x), as_number(ex, pair.y) };
}

static void expand_comparison(struct expander *ex)
{
	struct pair pair = compared(ex);

	ex_output(ex, "Out", EX(ex, ex_row_op(ex), pair.x, pair.y));
}

/* Paddle 2 takes floats within 1e-8 of each other for equal. */
static struct value *are_equal(struct expander *ex, struct pair pair)
{
	struct value *is_same = EX(ex, OP_EQUAL, pair.x, pair.y);

	if (ex_is_pir(ex) || !dtype_is_float(ex_fact(pair.x)->dtype))
		return is_same;
	struct value *gap = EX(ex, OP_ABS, EX(ex, OP_SUB, pair.x, pair.y));

	return EX(ex, OP_OR, is_same, nn_with(ex, OP_LESS, gap, 1e-8));
}

static void expand_equal(struct expander *ex)
{
	ex_output(ex, "Out", are_equal(ex, compared(ex)));
}

static void expand_not_equal(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_NOT, are_equal(ex, compared(ex))));
}

/* A ProgramDesc has the tolerances as text. */
static struct value *tolerance(struct expander *ex, const char *slot, const char *attr,
			       enum dtype dtype, double fallback)
{
	const char *text = ex_attr_text(ex, attr, NULL);

	return ex_scalar_argument(ex, slot, text ? NULL : attr, dtype,
				  text ? g_ascii_strtod(text, NULL) : fallback);
}

static struct value *are_close(struct expander *ex)
{
	struct pair pair = operands(ex);
	enum dtype dtype = ex_dtype(ex, pair.x);
	struct value *gap = EX(ex, OP_ABS, EX(ex, OP_SUB, pair.x, pair.y));
	struct value *bound =
		EX(ex, OP_MUL, EX(ex, OP_ABS, pair.y), tolerance(ex, "Rtol", "rtol", dtype, 1e-5));

	nn_refuse(ex, !dtype_is_float(dtype), "integers");
	bound = EX(ex, OP_ADD, bound, tolerance(ex, "Atol", "atol", dtype, 1e-8));
	struct value *is_close = EX(ex, OP_OR, EX(ex, OP_EQUAL, pair.x, pair.y),
				    EX(ex, OP_AND, EX(ex, OP_LESS_OR_EQUAL, gap, bound),
				       nn_with(ex, OP_LESS, gap, INFINITY)));

	if (!ex_attr_int(ex, "equal_nan", 0))
		return is_close;
	return EX(ex, OP_OR, is_close,
		  EX(ex, OP_AND, differ(ex, pair.x, pair.x), differ(ex, pair.y, pair.y)));
}

static void expand_is_close(struct expander *ex)
{
	ex_output(ex, "Out", are_close(ex));
}

static struct value *all_hold(struct expander *ex, struct value *tests)
{
	struct value *misses = ex_cast(ex, EX(ex, OP_NOT, tests), DTYPE_INT64);

	return nn_with(ex, OP_EQUAL,
		       nn_reduce(ex, OP_REDUCE_SUM, misses, (struct ints){ 0 }, false), 0);
}

static void expand_all_close(struct expander *ex)
{
	ex_output(ex, "Out", all_hold(ex, are_close(ex)));
}

/* No more elements than the other has, so that tensors of any two shapes can be compared. */
static struct value *leading(struct expander *ex, struct value *value, struct value *other)
{
	return EX(ex, OP_SLICE, ex_flattened(ex, value), ex_vector(ex, INTS(0)),
		  ex_unsqueeze(ex, EX(ex, OP_SIZE, other), INTS(0)));
}

static void expand_equal_all(struct expander *ex)
{
	struct pair pair = compared(ex);

	if (ex_rank(ex, pair.x) != ex_rank(ex, pair.y)) {
		ex_output(ex, "Out", ex_int(ex, DTYPE_BOOL, false));
		return;
	}
	struct value *sizes = EX(ex, OP_EQUAL, ex_all_sizes(ex, pair.x), ex_all_sizes(ex, pair.y));
	struct value *elements = are_equal(
		ex, (struct pair){ leading(ex, pair.x, pair.y), leading(ex, pair.y, pair.x) });

	ex_output(ex, "Out", all_hold(ex, ex_concat(ex, VALUES(sizes, elements), 0)));
}

static struct value *truth(struct expander *ex, const char *slot)
{
	struct value *value = ex_input(ex, slot);

	return value ? ex_cast(ex, value, DTYPE_BOOL) : NULL;
}

static void expand_logical(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, ex_row_op(ex), truth(ex, "X"), truth(ex, "Y")));
}

/* The row has the op for bools. */
static void expand_bitwise(struct expander *ex)
{
	enum op op = ex_row_op(ex);

	if (ex_dtype(ex, ex_input(ex, "X")) != DTYPE_BOOL)
		op = op == OP_AND   ? OP_BITWISE_AND
		     : op == OP_OR  ? OP_BITWISE_OR
		     : op == OP_XOR ? OP_BITWISE_XOR
				    : OP_BITWISE_NOT;
	ex_output(ex, "Out", EX(ex, op, ex_input(ex, "X"), ex_input(ex, "Y")));
}

#define BINARY(name, expand, ...)                                                                  \
	PADDLE_OP(name, expand, FAMILY_ARITHMETIC, "X Y", "Out", __VA_ARGS__)
#define ELEMENTWISE(desc_name, pir_name, expand, ...)                                              \
	DESC_OP("elementwise_" desc_name, expand, FAMILY_ARITHMETIC, "X Y", "Out", __VA_ARGS__),   \
		PIR_OP(pir_name, expand, FAMILY_ARITHMETIC, "X Y", "Out", __VA_ARGS__)

const struct op_definition paddle_arithmetic[] = {
	ELEMENTWISE("add", "add", expand_binary, .op = OP_ADD),
	ELEMENTWISE("sub", "subtract", expand_binary, .op = OP_SUB),
	ELEMENTWISE("mul", "multiply", expand_binary, .op = OP_MUL),
	ELEMENTWISE("div", "divide", expand_binary, .op = OP_DIV),
	ELEMENTWISE("pow", "elementwise_pow", expand_binary, .op = OP_POW),
	ELEMENTWISE("max", "maximum", expand_binary, .op = OP_MAX),
	ELEMENTWISE("min", "minimum", expand_binary, .op = OP_MIN),
	ELEMENTWISE("fmax", "fmax", expand_extreme_of_numbers, .op = OP_MAX),
	ELEMENTWISE("fmin", "fmin", expand_extreme_of_numbers, .op = OP_MIN),
	ELEMENTWISE("mod", "remainder", expand_remainder),
	ELEMENTWISE("heaviside", "heaviside", expand_heaviside),
	ELEMENTWISE("floordiv", "floor_divide", expand_floor_divide),
	PIR_OP("copysign", expand_copysign, FAMILY_ARITHMETIC, "X Y", "Out"),
	PADDLE_OP("atan2", expand_atan2, FAMILY_ARITHMETIC, "X1 X2", "Out"),
	PADDLE_OP("lerp", expand_lerp, FAMILY_ARITHMETIC, "X Y Weight", "Out"),
	DESC_OP("sum", expand_sum, FAMILY_ARITHMETIC, "X*", "Out"),
	PIR_OP("add_n", expand_sum, FAMILY_ARITHMETIC, "X*", "Out"),
	BINARY("less_than", expand_comparison, .op = OP_LESS),
	BINARY("less_equal", expand_comparison, .op = OP_LESS_OR_EQUAL),
	BINARY("greater_than", expand_comparison, .op = OP_GREATER),
	BINARY("greater_equal", expand_comparison, .op = OP_GREATER_OR_EQUAL),
	BINARY("equal", expand_equal),
	BINARY("not_equal", expand_not_equal),
	PADDLE_OP("isclose", expand_is_close, FAMILY_ARITHMETIC, "Input Other Rtol? Atol?", "Out"),
	PADDLE_OP("allclose", expand_all_close, FAMILY_ARITHMETIC, "Input Other Rtol? Atol?",
		  "Out"),
	BINARY("equal_all", expand_equal_all),
	BINARY("logical_and", expand_logical, .op = OP_AND),
	BINARY("logical_or", expand_logical, .op = OP_OR),
	BINARY("logical_xor", expand_logical, .op = OP_XOR),
	PADDLE_OP("logical_not", expand_logical, FAMILY_ARITHMETIC, "X", "Out", .op = OP_NOT),
	BINARY("bitwise_and", expand_bitwise, .op = OP_AND),
	BINARY("bitwise_or", expand_bitwise, .op = OP_OR),
	BINARY("bitwise_xor", expand_bitwise, .op = OP_XOR),
	PADDLE_OP("bitwise_not", expand_bitwise, FAMILY_ARITHMETIC, "X", "Out", .op = OP_NOT),
	{ 0 },
};
