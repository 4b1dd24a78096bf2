/* Ops that compute each element from those at the same place in their operands. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/torch/promotion.h"
#include "ir/shapes/rules/torch/tensors.h"

/* The ONNX op that computes the same elements. */
static const uint16_t element_ops[OP_COUNT] = {
	[OP_ATEN_ABS] = OP_ABS,
	[OP_ATEN_ADD] = OP_ADD,
	[OP_ATEN_BITWISE_AND] = OP_BITWISE_AND,
	[OP_ATEN_BITWISE_NOT] = OP_BITWISE_NOT,
	[OP_ATEN_BITWISE_OR] = OP_BITWISE_OR,
	[OP_ATEN_BITWISE_XOR] = OP_BITWISE_XOR,
	[OP_ATEN_CEIL] = OP_CEIL,
	[OP_ATEN_EQ] = OP_EQUAL,
	[OP_ATEN_FLOOR] = OP_FLOOR,
	[OP_ATEN_GE] = OP_GREATER_OR_EQUAL,
	[OP_ATEN_GT] = OP_GREATER,
	[OP_ATEN_LE] = OP_LESS_OR_EQUAL,
	[OP_ATEN_LOGICAL_AND] = OP_AND,
	[OP_ATEN_LOGICAL_OR] = OP_OR,
	[OP_ATEN_LOGICAL_XOR] = OP_XOR,
	[OP_ATEN_LT] = OP_LESS,
	[OP_ATEN_MAXIMUM] = OP_MAX,
	[OP_ATEN_MINIMUM] = OP_MIN,
	[OP_ATEN_MUL] = OP_MUL,
	[OP_ATEN_NE] = OP_EQUAL,
	[OP_ATEN_NEG] = OP_NEG,
	[OP_ATEN_POW] = OP_POW,
	[OP_ATEN_RECIPROCAL] = OP_RECIPROCAL,
	[OP_ATEN_RELU] = OP_RELU,
	[OP_ATEN_REMAINDER] = OP_MOD,
	[OP_ATEN_ROUND] = OP_ROUND,
	[OP_ATEN_RSUB] = OP_SUB,
	[OP_ATEN_SIGN] = OP_SIGN,
	[OP_ATEN_SQRT] = OP_SQRT,
	[OP_ATEN_SUB] = OP_SUB,
};

/* On bools, arithmetic is logic. */
static enum op element_op(const struct infer *cx, enum dtype dtype)
{
	enum op op = element_ops[torch_op(cx)];

	switch (dtype == DTYPE_BOOL ? op : OP_UNKNOWN) {
	case OP_ADD:
	case OP_BITWISE_OR:
		return OP_OR;
	case OP_BITWISE_NOT:
		return OP_NOT;
	default:
		return op;
	}
}

bool infer_torch_like_input(struct infer *cx)
{
	return output_like(cx, 0, tensor_at(cx, 0, SELF));
}

static bool output_unary(struct infer *cx, enum op op, enum dtype dtype)
{
	struct fact in = cast_fact(cx, tensor_at(cx, 0, SELF), dtype);
	struct fact out = fact_tensor(dtype, in.shape);
	struct element *contents = in.contents && op ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++)
		contents[i] = element_unary(cx, op, dtype, in.contents[i]);
	return output_fact(cx, out);
}

bool infer_torch_unary(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, SELF);
	enum dtype dtype = in->dtype;
	enum op op = element_op(cx, dtype);

	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);
	if (torch_overload_is(cx, "decimals"))
		return output_like(cx, 0, in);
	if ((op == OP_FLOOR || op == OP_CEIL || op == OP_ROUND) && dtype_is_integer(dtype))
		return infer_output(cx, 0, in);
	if (torch_op(cx) == OP_ATEN_SQUARE && dtype == DTYPE_BOOL)
		dtype = DTYPE_INT64;
	return output_unary(cx, op, op == OP_ABS ? real_part_type(dtype) : dtype);
}

bool infer_torch_float_unary(struct infer *cx)
{
	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);
	return output_unary(cx, element_ops[torch_op(cx)],
			    promote_to_float(tensor_at(cx, 0, SELF)->dtype));
}

bool infer_torch_test(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self|elements|element");

	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);
	if (torch_in_place(cx))
		return output_like(cx, 0, in);
	if (torch_op(cx) == OP_ATEN_LOGICAL_NOT)
		return output_unary(cx, OP_NOT, DTYPE_BOOL);
	return infer_output_tensor(cx, 0, DTYPE_BOOL, in->shape);
}

/* An in-place op keeps the type and shape of its first operand. */
static bool broadcast_operands(struct infer *cx, const struct argument *operands, int count,
			       struct fact *out)
{
	bool in_place = torch_in_place(cx);

	out->shape = argument_shape(operands[0]);
	if (in_place)
		out->dtype = argument_tensor_dtype(operands[0]);
	for (int i = 1; i < count; i++) {
		struct dims shape = argument_shape(operands[i]);

		if (in_place ? !infer_broadcast_to(cx, shape, out->shape)
			     : !infer_broadcast(cx, out->shape, shape, &out->shape))
			return false;
	}
	return true;
}

static bool output_broadcast(struct infer *cx, const struct argument *operands, int count,
			     enum dtype dtype)
{
	struct fact out = fact_tensor(dtype, DIMS_UNKNOWN);

	return broadcast_operands(cx, operands, count, &out) && output_fact(cx, out);
}

static struct fact operand_as(struct infer *cx, struct argument operand, enum dtype dtype)
{
	return cast_fact(cx, as_tensor(operand.fact), dtype);
}

enum rounding {
	ROUNDING_UNKNOWN,
	ROUNDING_NONE,
	ROUNDING_DOWN,
	ROUNDING_TO_ZERO,
};

static enum rounding read_rounding(struct infer *cx)
{
	if (torch_op(cx) == OP_ATEN_FLOOR_DIVIDE)
		return ROUNDING_DOWN;
	const char *mode = argument_string(argument_at(cx, 2, "rounding_mode"), "");

	if (!mode || !*mode)
		return mode ? ROUNDING_NONE : ROUNDING_UNKNOWN;
	return !strcmp(mode, "floor") ? ROUNDING_DOWN : ROUNDING_TO_ZERO;
}

static dim_t whole_number(struct infer *cx, enum dtype dtype, struct element a)
{
	struct element whole = element_cast(cx, dtype, DTYPE_INT64, a);
	struct element back = element_cast(cx, DTYPE_INT64, dtype, whole);

	return back.divisor == a.divisor && back.dim == a.dim ? whole.dim : DIM_UNKNOWN;
}

/* A rounded quotient of floats is not the rounding of their float quotient, but for whole ones. */
static struct element divide(struct infer *cx, enum dtype dtype, struct element a, struct element b)
{
	enum rounding rounding = read_rounding(cx);

	if (rounding == ROUNDING_DOWN)
		return element_cast(cx, DTYPE_INT64, dtype,
				    element_of_dim(dim_floordiv(whole_number(cx, dtype, a),
								whole_number(cx, dtype, b))));
	if (rounding == (dtype_is_float(dtype) ? ROUNDING_NONE : ROUNDING_TO_ZERO))
		return element_binary(cx, OP_DIV, dtype, a, b);
	return ELEMENT_UNKNOWN;
}

static struct element combine(struct infer *cx, enum dtype dtype, struct element a,
			      struct element b)
{
	enum op op = element_op(cx, dtype);

	switch (torch_op(cx)) {
	case OP_ATEN_DIV:
	case OP_ATEN_FLOOR_DIVIDE:
		return divide(cx, dtype, a, b);
	case OP_ATEN_FMOD:
		return element_fmod(cx, dtype, a, b);
	case OP_ATEN_NE:
		return element_unary(cx, OP_NOT, DTYPE_BOOL, element_binary(cx, op, dtype, a, b));
	case OP_ATEN_RSUB:
		return element_binary(cx, op, dtype, b, a);
	default:
		return element_binary(cx, op, dtype, a, b);
	}
}

static bool has_alpha(struct infer *cx)
{
	enum op op = element_ops[torch_op(cx)];

	return (op == OP_ADD || op == OP_SUB) && int_at(cx, 2, "alpha", 1) != 1;
}

/* Works in `dtype`, and gives `result`. */
static bool output_binary(struct infer *cx, const struct argument pair[2], enum dtype dtype,
			  enum dtype result)
{
	struct fact out = fact_tensor(result, DIMS_UNKNOWN);

	if (!broadcast_operands(cx, pair, 2, &out))
		return false;
	if (!tells_elements(pair[0].fact) || !tells_elements(pair[1].fact) || out.dtype != result ||
	    has_alpha(cx))
		return output_fact(cx, out);

	struct fact a = operand_as(cx, pair[0], dtype), b = operand_as(cx, pair[1], dtype);
	struct element *contents = contents_add(cx, &out);
	bool swapped = torch_op(cx) == OP_ATEN_RSUB;

	for (int i = 0; i < out.n_contents; i++)
		contents[i] = combine(cx, dtype, contents_broadcast(&a, out.shape, i),
				      contents_broadcast(&b, out.shape, i));
	if (!contents)
		contents_set_extremes(cx, &out,
				      combined_extremes(cx, element_op(cx, dtype), dtype,
							swapped ? &b : &a, swapped ? &a : &b));
	return output_fact(cx, out);
}

#define PAIR(cx)                                                                                   \
	{                                                                                          \
		argument_at(cx, 0, "self"), argument_at(cx, 1, "other|exponent")                   \
	}

bool infer_torch_arithmetic(struct infer *cx)
{
	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);

	struct argument pair[] = PAIR(cx);
	enum dtype dtype = promote_operands(pair, 2);
	enum rounding rounding = torch_op(cx) == OP_ATEN_DIV ? read_rounding(cx) : ROUNDING_DOWN;

	if (rounding <= ROUNDING_NONE && promote_to_float(dtype) != dtype)
		dtype = rounding == ROUNDING_NONE ? DEFAULT_FLOAT : DTYPE_UNKNOWN;
	return output_binary(cx, pair, dtype, dtype);
}

bool infer_torch_float_binary(struct infer *cx)
{
	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);

	struct argument pair[] = PAIR(cx);

	return output_broadcast(cx, pair, 2, promote_to_float(promote_operands(pair, 2)));
}

bool infer_torch_comparison(struct infer *cx)
{
	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);

	struct argument pair[] = PAIR(cx);
	enum op op = element_ops[torch_op(cx)];
	bool is_logic = op == OP_AND || op == OP_OR || op == OP_XOR;

	return output_binary(cx, pair, is_logic ? DTYPE_BOOL : promote_operands(pair, 2),
			     DTYPE_BOOL);
}

bool infer_torch_blend(struct infer *cx)
{
	struct argument operands[] = { argument_at(cx, 0, "self"),
				       argument_at(cx, 1, "tensor1|end"),
				       argument_at(cx, 2, "tensor2|weight") };

	return output_broadcast(cx, operands, 3, promote_operands(operands, 3));
}

bool infer_torch_complex(struct infer *cx)
{
	struct argument pair[] = { argument_at(cx, 0, "real|abs"),
				   argument_at(cx, 1, "imag|angle") };

	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);
	return output_broadcast(cx, pair, 2, complex_type_of(argument_tensor_dtype(pair[0])));
}

static struct fact bounded(struct infer *cx, enum op op, struct fact in, struct fact bound,
			   struct dims shape)
{
	struct fact out = fact_tensor(in.dtype, shape);
	struct element *contents = in.contents ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++)
		contents[i] = element_binary(cx, op, in.dtype, contents_broadcast(&in, shape, i),
					     contents_broadcast(&bound, shape, i));
	if (in.extremes)
		contents_set_extremes(cx, &out, combined_extremes(cx, op, in.dtype, &in, &bound));
	return out;
}

bool infer_torch_clamp(struct infer *cx)
{
	struct argument operands[3] = { argument_at(cx, 0, "self") };
	enum op ops[3];
	int count = 1;

	if (torch_op(cx) != OP_ATEN_CLAMP_MAX) {
		operands[count] = argument_at(cx, 1, "min");
		ops[count] = OP_MAX;
		count += !argument_is_none(operands[count]);
	}
	if (torch_op(cx) != OP_ATEN_CLAMP_MIN) {
		operands[count] = argument_at(cx, torch_op(cx) == OP_ATEN_CLAMP ? 2 : 1, "max");
		ops[count] = OP_MIN;
		count += !argument_is_none(operands[count]);
	}

	struct fact result = fact_tensor(promote_operands(operands, count), DIMS_UNKNOWN);

	if (!broadcast_operands(cx, operands, count, &result))
		return false;

	struct fact out = operand_as(cx, operands[0], result.dtype);

	for (int i = 1; i < count; i++)
		out = bounded(cx, ops[i], out, operand_as(cx, operands[i], out.dtype),
			      result.shape);
	return output_fact(cx, out);
}

/* `a` where the condition holds, and otherwise `b`. */
static bool output_choice(struct infer *cx, struct fact out, struct argument condition,
			  struct argument a, struct argument b)
{
	struct element *contents = condition.fact->contents ? contents_add(cx, &out) : NULL;

	if (!contents)
		return output_fact(cx, out);

	struct fact truth = operand_as(cx, condition, DTYPE_BOOL);
	struct fact first = operand_as(cx, a, out.dtype), second = operand_as(cx, b, out.dtype);

	for (int i = 0; i < out.n_contents; i++)
		contents[i] = element_choose(out.dtype, contents_broadcast(&truth, out.shape, i),
					     contents_broadcast(&first, out.shape, i),
					     contents_broadcast(&second, out.shape, i));
	return output_fact(cx, out);
}

bool infer_torch_where(struct infer *cx)
{
	struct argument operands[] = { argument_at(cx, 1, "self"), argument_at(cx, 2, "other"),
				       argument_at(cx, 0, "condition") };
	struct fact out = fact_tensor(promote_operands(operands, 2), DIMS_UNKNOWN);

	return broadcast_operands(cx, operands, 3, &out) &&
	       output_choice(cx, out, operands[2], operands[0], operands[1]);
}

bool infer_torch_masked_fill(struct infer *cx)
{
	struct argument pair[] = { argument_at(cx, 0, "self"), argument_at(cx, 1, "mask") };
	struct fact out = fact_tensor(argument_tensor_dtype(pair[0]), DIMS_UNKNOWN);

	if (!broadcast_operands(cx, pair, 2, &out))
		return false;
	if (torch_op(cx) == OP_ATEN_MASKED_SCATTER)
		return output_fact(cx, out);
	return output_choice(cx, out, pair[1], argument_at(cx, 2, "value"), pair[0]);
}
