/*
 * Floats are computed as doubles and then rounded. For +, -, *, / and the square root that gives
 * the very bits of arithmetic in the narrower type.
 */
#include "passes/evaluate/kernel.h"

#include <math.h>

static double sigmoid(double x)
{
	return 1 / (1 + exp(-x));
}

static double (*const functions[OP_COUNT])(double) = {
	[OP_ABS] = fabs,    [OP_ACOS] = acos, [OP_ACOSH] = acosh, [OP_ASIN] = asin,
	[OP_ASINH] = asinh, [OP_ATAN] = atan, [OP_ATANH] = atanh, [OP_CEIL] = ceil,
	[OP_COS] = cos,     [OP_COSH] = cosh, [OP_ERF] = erf,     [OP_EXP] = exp,
	[OP_FLOOR] = floor, [OP_LOG] = log,   [OP_ROUND] = rint,  [OP_SIGMOID] = sigmoid,
	[OP_SIN] = sin,     [OP_SINH] = sinh, [OP_SQRT] = sqrt,   [OP_TAN] = tan,
	[OP_TANH] = tanh,
};

static bool unary_real(const struct operation *op, double x, double *y)
{
	switch (op->node->op) {
	case OP_NEG:
		*y = -x;
		return true;
	case OP_RECIPROCAL:
		*y = 1 / x;
		return true;
	case OP_RELU:
		*y = x < 0 ? 0 : x;
		return !isnan(x);
	case OP_SIGN:
		*y = (x > 0) - (x < 0);
		return !isnan(x);
	case OP_IS_NAN:
		*y = isnan(x) != 0;
		return true;
	case OP_IS_INF:
		*y = isinf(x) &&
		     operation_int(op, x > 0 ? "detect_positive" : "detect_negative", 1);
		return true;
	default:
		if (functions[op->node->op])
			*y = functions[op->node->op](x);
		return functions[op->node->op];
	}
}

static bool unary_int(enum op op, int64_t x, uint64_t *y)
{
	switch (op) {
	case OP_NEG:
	case OP_ABS:
		*y = op == OP_NEG || x < 0 ? -(uint64_t)x : (uint64_t)x;
		return true;
	case OP_RELU:
		*y = MAX(x, 0);
		return true;
	case OP_SIGN:
		*y = (x > 0) - (x < 0);
		return true;
	case OP_NOT:
		*y = !x;
		return true;
	case OP_BITWISE_NOT:
		*y = ~x;
		return true;
	default:
		return false;
	}
}

/* Integers are computed as int64, which the upper half of uint64 does not fit. */
static bool is_computable(const struct array *array)
{
	for (int64_t i = 0; array->dtype == DTYPE_UINT64 && i < array->count; i++)
		if (array_int(array, i) < 0)
			return false;
	return dtype_has_arithmetic(array->dtype);
}

bool evaluate_unary(const struct operation *op)
{
	const struct array *in = op->in[0];
	struct array *out = op->out[0];
	bool is_float = dtype_is_float(in->dtype);

	if (in->count != out->count || !is_computable(in))
		return false;
	for (int64_t i = 0; i < out->count; i++) {
		double real;
		uint64_t whole;

		if (is_float && unary_real(op, array_real(in, i), &real))
			array_set_real(out, i, real);
		else if (!is_float && unary_int(op->node->op, array_int(in, i), &whole))
			dtype_store_int(out->dtype, out->data, i, (int64_t)whole);
		else
			return false;
	}
	return true;
}

static bool binary_real(const struct operation *op, double a, double b, double *y)
{
	switch (op->node->op) {
	case OP_ADD:
	case OP_SUM:
	case OP_MEAN:
		*y = a + b;
		return true;
	case OP_SUB:
		*y = a - b;
		return true;
	case OP_MUL:
		*y = a * b;
		return true;
	case OP_DIV:
		*y = a / b;
		return true;
	case OP_POW:
		*y = pow(a, b);
		return dtype_is_float(op->out[0]->dtype) ||
		       (*y == trunc(*y) && fabs(*y) < MAX_EXACT_INTEGER);
	case OP_MOD:
		*y = fmod(a, b);
		return operation_int(op, "fmod", 0);
	case OP_MIN:
		*y = isnan(a) || a < b ? a : b;
		return true;
	case OP_MAX:
		*y = isnan(a) || a > b ? a : b;
		return true;
	default:
		return false;
	}
}

static bool divide_ints(const struct operation *op, int64_t a, int64_t b, uint64_t *y)
{
	if (!b || (b == -1 && (a == INT64_MIN || a == INT32_MIN)))
		return false;
	if (op->node->op == OP_DIV) {
		*y = a / b;
		return true;
	}
	int64_t rest = a % b;

	/* Runtimes take C's remainder through doubles. */
	if (operation_int(op, "fmod", 0)) {
		*y = rest;
		return MAX(fabs((double)a), fabs((double)b)) < MAX_EXACT_INTEGER;
	}
	*y = rest && (rest < 0) != (b < 0) ? rest + b : rest;
	return true;
}

static bool shift(const struct operation *op, uint64_t bits, uint64_t places, uint64_t *y)
{
	const char *direction = attr_string(node_attr(op->node, "direction"), "");
	enum dtype dtype = op->out[0]->dtype;

	if (places >= (uint64_t)dtype_bits(dtype) || !dtype_is_unsigned(dtype))
		return false;
	*y = !strcmp(direction, "LEFT") ? bits << places : bits >> places;
	return *direction;
}

static bool binary_int(const struct operation *op, int64_t a, int64_t b, uint64_t *y)
{
	switch (op->node->op) {
	case OP_ADD:
		*y = (uint64_t)a + b;
		return true;
	case OP_SUB:
		*y = (uint64_t)a - b;
		return true;
	case OP_MUL:
		*y = (uint64_t)a * b;
		return true;
	case OP_DIV:
	case OP_MOD:
		return divide_ints(op, a, b, y);
	case OP_MIN:
		*y = MIN(a, b);
		return true;
	case OP_MAX:
		*y = MAX(a, b);
		return true;
	case OP_AND:
	case OP_BITWISE_AND:
		*y = a & b;
		return true;
	case OP_OR:
	case OP_BITWISE_OR:
		*y = a | b;
		return true;
	case OP_XOR:
	case OP_BITWISE_XOR:
		*y = a ^ b;
		return true;
	case OP_BIT_SHIFT:
		return shift(op, a, b, y);
	default:
		return false;
	}
}

/* Before opset 7, an `axis` could align the operands in another way. */
static bool follow_operand(const struct operation *op, uint32_t index, struct cursor *cursor)
{
	return !node_attr(op->node, "axis") &&
	       cursor_broadcast(cursor, op->out[0], op->in[index]) && is_computable(op->in[index]);
}

/* Combines the output so far with one more operand. */
static bool accumulate(const struct operation *op, uint32_t index)
{
	const struct array *in = op->in[index];
	struct array *out = op->out[0];
	bool is_real = dtype_is_float(out->dtype) || op->node->op == OP_POW;
	struct cursor at;

	if (!follow_operand(op, index, &at) || (in->dtype != out->dtype && op->node->op != OP_POW))
		return false;
	for (int64_t i = 0; i < out->count; i++, cursor_advance(&at)) {
		double real;
		uint64_t whole;

		if (is_real) {
			if (!binary_real(op, array_real(out, i), array_real(in, at.position),
					 &real) ||
			    !array_set_real(out, i, real))
				return false;
		} else if (binary_int(op, array_int(out, i), array_int(in, at.position), &whole)) {
			dtype_store_int(out->dtype, out->data, i, (int64_t)whole);
		} else {
			return false;
		}
	}
	return true;
}

bool evaluate_binary(const struct operation *op)
{
	struct array *out = op->out[0];

	if (!is_computable(op->in[0]) || !evaluate_expand(op))
		return false;
	for (uint32_t i = 1; i < op->node->n_in; i++)
		if (!accumulate(op, i))
			return false;
	if (op->node->op != OP_MEAN)
		return true;
	double share = dtype_round(DTYPE_FLOAT32, 1.0 / op->node->n_in);

	for (int64_t i = 0; i < out->count; i++)
		array_set_real(out, i, array_real(out, i) * share);
	return out->dtype == DTYPE_FLOAT32;
}

enum order {
	UNORDERED = 0,
	BELOW = 1,
	SAME = 2,
	ABOVE = 4,
};

static enum order compare(const struct array *a, int64_t i, const struct array *b, int64_t k)
{
	if (dtype_is_float(a->dtype)) {
		double x = array_real(a, i), y = array_real(b, k);

		return x < y ? BELOW : x > y ? ABOVE : x == y ? SAME : UNORDERED;
	}
	int64_t x = array_int(a, i), y = array_int(b, k);

	return x < y ? BELOW : x > y ? ABOVE : SAME;
}

bool evaluate_comparison(const struct operation *op)
{
	static const uint8_t accepted[OP_COUNT] = {
		[OP_EQUAL] = SAME,
		[OP_LESS] = BELOW,
		[OP_LESS_OR_EQUAL] = BELOW | SAME,
		[OP_GREATER] = ABOVE,
		[OP_GREATER_OR_EQUAL] = ABOVE | SAME,
	};
	struct array *out = op->out[0];
	struct cursor a, b;

	if (!follow_operand(op, 0, &a) || !follow_operand(op, 1, &b) ||
	    op->in[0]->dtype != op->in[1]->dtype)
		return false;
	for (int64_t i = 0; i < out->count; i++, cursor_advance(&a), cursor_advance(&b))
		dtype_store_int(out->dtype, out->data, i,
				compare(op->in[0], a.position, op->in[1], b.position) &
					accepted[op->node->op]);
	return true;
}

bool evaluate_where(const struct operation *op)
{
	struct array *out = op->out[0];
	struct cursor at[3];

	for (int k = 0; k < 3; k++)
		if (!cursor_broadcast(&at[k], out, op->in[k]) || op->in[0]->dtype != DTYPE_BOOL)
			return false;
	for (int64_t i = 0; i < out->count; i++) {
		int chosen = array_int(op->in[0], at[0].position) ? 1 : 2;

		if (!array_copy(out, i, op->in[chosen], at[chosen].position, 1))
			return false;
		for (int k = 0; k < 3; k++)
			cursor_advance(&at[k]);
	}
	return true;
}

/* Moves the elements that lie on the wrong side of one bound onto it. */
static bool clip_side(const struct operation *op, const char *name, uint32_t input,
		      enum order outside)
{
	const struct array *bound = operation_input(op, input);
	struct array *out = op->out[0];
	double number = attr_float(node_attr(op->node, name), NAN), room = 0;
	struct array given = { out->dtype, .count = 1, .data = &room };

	if (!isnan(number) && array_set_real(&given, 0, number))
		bound = &given;
	if (bound && (bound->count != 1 || bound->dtype != out->dtype || !is_computable(bound)))
		return false;
	for (int64_t i = 0; i < out->count; i++) {
		enum order order = bound ? compare(out, i, bound, 0) : SAME;

		/* Without a bound, some runtimes turn an infinity into the largest number. */
		if (order == UNORDERED || (!bound && !isfinite(array_real(out, i))))
			return false;
		if (order == outside)
			array_copy(out, i, bound, 0, 1);
	}
	return true;
}

bool evaluate_clip(const struct operation *op)
{
	return is_computable(op->in[0]) && evaluate_reshape(op) && clip_side(op, "min", 1, BELOW) &&
	       clip_side(op, "max", 2, ABOVE);
}

bool evaluate_cast(const struct operation *op)
{
	const struct array *in = op->in[0];
	struct array *out = op->out[0];

	if (in->dtype == out->dtype)
		return evaluate_reshape(op);
	if (in->count != out->count || !is_computable(in) || !dtype_has_arithmetic(out->dtype))
		return false;
	for (int64_t i = 0; i < out->count; i++) {
		if (dtype_is_float(in->dtype) || out->dtype == DTYPE_FLOAT64) {
			if (!array_set_real(out, i, array_real(in, i)))
				return false;
		} else if (dtype_is_float(out->dtype)) {
			/* Going through a double would round a large integer twice. */
			array_set_real(out, i, (float)array_int(in, i));
		} else {
			dtype_store_int(out->dtype, out->data, i, array_int(in, i));
		}
	}
	return true;
}
