/* Ops that compute each element from the elements at the same place in their inputs. */
#include "ir/shapes/rules/computed.h"

bool infer_same_as_input(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);

	if (in->kind == TYPE_TENSOR && !tells_elements(in))
		return infer_output(cx, 0, in);
	return infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), in->shape);
}

bool infer_identity(struct infer *cx)
{
	return infer_output(cx, 0, infer_input(cx, 0));
}

bool infer_unary(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	enum op op = infer_node(cx)->op;

	if (op == OP_NOT && !operand_check_dtype(cx, 0, DTYPE_BOOL, "the input"))
		return false;
	if (!in->contents)
		return infer_same_as_input(cx);

	struct fact out = fact_tensor(in->dtype, in->shape);
	struct element *contents = contents_add(cx, &out);

	for (int i = 0; i < out.n_contents; i++)
		contents[i] = element_unary(cx, op, in->dtype, in->contents[i]);
	return contents_output(cx, 0, &out);
}

bool infer_float_test(struct infer *cx)
{
	return infer_output_tensor(cx, 0, DTYPE_BOOL, infer_input_shape(cx, 0));
}

/* Before opset 7, `broadcast` lines the second input up with the first, starting at `axis`. */
static bool check_legacy_broadcast(struct infer *cx, struct dims a, struct dims b)
{
	if (!dims_known(a) || !dims_known(b) || contents_count(b) == 1)
		return true;

	int64_t axis = infer_attr_int(cx, "axis", a.count - b.count);

	if (!infer_axis(cx, &axis, a.count))
		return false;
	return infer_broadcast_to(cx, b, dims_slice(a, axis, MIN(axis + b.count, a.count)));
}

static bool broadcasts_along_axis(const struct infer *cx)
{
	return infer_opset(cx) < 7 && infer_attr_int(cx, "broadcast", 0);
}

static bool broadcast_inputs(struct infer *cx, struct dims *shape)
{
	*shape = infer_input_shape(cx, 0);
	if (broadcasts_along_axis(cx))
		return check_legacy_broadcast(cx, *shape, infer_input_shape(cx, 1));
	for (int i = 1, count = infer_input_count(cx); i < count; i++)
		if (!infer_broadcast(cx, *shape, infer_input_shape(cx, i), shape))
			return false;
	return true;
}

static struct element shift(struct infer *cx, enum dtype dtype, struct element a, struct element b)
{
	bool left = !strcmp(infer_attr_string(cx, "direction", ""), "LEFT");

	if (b.divisor != 1 || b.dim < 0 || b.dim >= dtype_bits(dtype) - 1)
		return ELEMENT_UNKNOWN;
	return element_binary(cx, left ? OP_MUL : OP_DIV, dtype, a,
			      element_of_dim((int64_t)1 << b.dim));
}

/* The exponent may be of another type than the base. */
static struct element power(struct infer *cx, enum dtype dtype, struct element base,
			    struct element exponent)
{
	enum dtype own = infer_input_dtype(cx, 1);

	if (own == dtype)
		return element_binary(cx, OP_POW, dtype, base, exponent);

	struct element result = element_binary(cx, OP_POW, DTYPE_FLOAT64,
					       element_cast(cx, dtype, DTYPE_FLOAT64, base),
					       element_cast(cx, own, DTYPE_FLOAT64, exponent));

	return element_cast(cx, DTYPE_FLOAT64, dtype, result);
}

static struct element combine(struct infer *cx, enum dtype dtype, struct element a,
			      struct element b)
{
	enum op op = infer_node(cx)->op;

	if (op == OP_MOD && infer_attr_int(cx, "fmod", 0))
		return element_fmod(cx, dtype, a, b);
	if (op == OP_BIT_SHIFT)
		return shift(cx, dtype, a, b);
	if (op == OP_POW)
		return power(cx, dtype, a, b);
	return element_binary(cx, op == OP_SUM ? OP_ADD : op, dtype, a, b);
}

/* With one operand a single element, an op that is monotonic takes extremes to extremes. */
struct extremes combined_extremes(struct infer *cx, enum op op, enum dtype dtype,
				  const struct fact *a, const struct fact *b)
{
	bool scalar_first = b->n_contents != 1, falls = op == OP_SUB && scalar_first;
	struct element scalar = contents_only(scalar_first ? a : b);

	if (!dtype_is_integer(dtype) || element_is_unknown(scalar))
		return EXTREMES_UNKNOWN;
	if (op == OP_MUL || (op == OP_DIV && !scalar_first)) {
		falls = !infer_proves_le(cx, 0, scalar.dim);
		if (falls && !infer_proves_le(cx, scalar.dim, 0))
			return EXTREMES_UNKNOWN;
	} else if (op != OP_ADD && op != OP_SUB && op != OP_MIN && op != OP_MAX) {
		return EXTREMES_UNKNOWN;
	}

	struct extremes range = contents_extremes(cx, scalar_first ? b : a);
	dim_t ends[2] = { range.least, range.greatest };

	for (int i = 0; i < 2; i++) {
		struct element end = element_of_dim(ends[i]);

		ends[i] = element_binary(cx, op, dtype, scalar_first ? scalar : end,
					 scalar_first ? end : scalar)
				  .dim;
	}
	/* If one end may have wrapped around, the other need not be an extreme. */
	if (ends[0] == DIM_UNKNOWN || ends[1] == DIM_UNKNOWN)
		return EXTREMES_UNKNOWN;
	return (struct extremes){ ends[falls], ends[!falls] };
}

static bool fold_inputs(struct infer *cx, enum dtype operands, enum dtype result)
{
	const struct fact *first = infer_input(cx, 0);
	struct fact out = fact_tensor(result, DIMS_UNKNOWN);

	if (!broadcast_inputs(cx, &out.shape))
		return false;
	if ((!tells_elements(first) && !tells_elements(infer_input(cx, 1))) ||
	    (broadcasts_along_axis(cx) && infer_attr(cx, "axis")))
		return infer_output(cx, 0, &out);

	struct element *contents = contents_add(cx, &out);

	for (int i = 0; i < out.n_contents; i++) {
		contents[i] = contents_broadcast(first, out.shape, i);
		for (int input = 1; input < infer_input_count(cx); input++)
			contents[i] =
				combine(cx, operands, contents[i],
					contents_broadcast(infer_input(cx, input), out.shape, i));
	}
	if (!contents && infer_input_count(cx) == 2)
		contents_set_extremes(cx, &out,
				      combined_extremes(cx, infer_node(cx)->op, operands, first,
							infer_input(cx, 1)));
	return contents_output(cx, 0, &out);
}

bool infer_arithmetic(struct infer *cx)
{
	enum dtype dtype;

	return infer_common_dtype(cx, ALL_INPUTS, &dtype) && fold_inputs(cx, dtype, dtype);
}

bool infer_pow(struct infer *cx)
{
	return fold_inputs(cx, infer_input_dtype(cx, 0), infer_input_dtype(cx, 0));
}

bool infer_comparison(struct infer *cx)
{
	enum dtype dtype;

	return infer_common_dtype(cx, ALL_INPUTS, &dtype) && fold_inputs(cx, dtype, DTYPE_BOOL);
}

bool infer_logic(struct infer *cx)
{
	return operand_check_dtype(cx, 0, DTYPE_BOOL, "the first input") &&
	       operand_check_dtype(cx, 1, DTYPE_BOOL, "the second input") &&
	       fold_inputs(cx, DTYPE_BOOL, DTYPE_BOOL);
}

bool infer_mean(struct infer *cx)
{
	enum dtype dtype;
	struct dims shape;

	return infer_common_dtype(cx, ALL_INPUTS, &dtype) && broadcast_inputs(cx, &shape) &&
	       infer_output_tensor(cx, 0, dtype, shape);
}

bool infer_prelu(struct infer *cx)
{
	/* Before opset 7 the slope is per channel, and does not line up with the last axes. */
	return infer_opset(cx) < 7 ? infer_same_as_input(cx) : infer_mean(cx);
}

bool infer_where(struct infer *cx)
{
	const struct fact *condition = infer_input(cx, 0);
	struct fact out = fact_tensor(DTYPE_UNKNOWN, DIMS_UNKNOWN);

	if (!operand_check_dtype(cx, 0, DTYPE_BOOL, "the condition") ||
	    !infer_common_dtype(cx, INPUT(1) | INPUT(2), &out.dtype) ||
	    !broadcast_inputs(cx, &out.shape))
		return false;

	struct element *contents = contents_add(cx, &out);

	for (int i = 0; i < out.n_contents; i++)
		contents[i] = element_choose(out.dtype, contents_broadcast(condition, out.shape, i),
					     contents_broadcast(infer_input(cx, 1), out.shape, i),
					     contents_broadcast(infer_input(cx, 2), out.shape, i));
	return contents_output(cx, 0, &out);
}

/* Applies a bound of Clip, which is an input from opset 11 on and an attribute before. */
static struct element clip_to(struct infer *cx, enum op op, enum dtype dtype,
			      struct element element)
{
	int input = op == OP_MAX ? 1 : 2;
	const struct attr *attr = infer_attr(cx, op == OP_MAX ? "min" : "max");

	if (infer_has_input(cx, input))
		return element_binary(cx, op, dtype, element,
				      contents_only(infer_input(cx, input)));
	if (!attr)
		return element;
	return element_binary(
		cx, op, dtype, element,
		element_cast(cx, DTYPE_FLOAT32, dtype, element_of_real(attr_float(attr, 0))));
}

static struct element clip(struct infer *cx, enum dtype dtype, struct element element)
{
	return clip_to(cx, OP_MIN, dtype, clip_to(cx, OP_MAX, dtype, element));
}

bool infer_clip(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct fact out = fact_tensor(DTYPE_UNKNOWN, in->shape);

	if (!infer_common_dtype(cx, ALL_INPUTS, &out.dtype))
		return false;

	struct element *contents = in->contents ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++)
		contents[i] = clip(cx, out.dtype, in->contents[i]);
	if (in->extremes)
		contents_set_extremes(
			cx, &out,
			(struct extremes){
				clip(cx, out.dtype, element_of_dim(in->extremes->least)).dim,
				clip(cx, out.dtype, element_of_dim(in->extremes->greatest)).dim });
	return contents_output(cx, 0, &out);
}

bool infer_softmax(struct infer *cx)
{
	struct dims shape = infer_input_shape(cx, 0);
	int64_t axis = infer_attr_int(cx, "axis", infer_opset(cx) < 13 ? 1 : -1);

	if (dims_known(shape) && !infer_axis(cx, &axis, shape.count))
		return false;
	return infer_same_as_input(cx);
}

bool infer_dropout(struct infer *cx)
{
	enum dtype mask = infer_opset(cx) < 10 ? infer_input_dtype(cx, 0) : DTYPE_BOOL;

	return infer_same_as_input(cx) &&
	       infer_output_tensor(cx, 1, mask, infer_input_shape(cx, 0));
}
