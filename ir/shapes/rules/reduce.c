/* Ops that fold elements along axes. */
#include "ir/shapes/rules/computed.h"

/* ONNX Runtime sums integers in doubles. */
#define MAX_EXACT_SUM ((int64_t)1 << 53)

/* The elementwise op that a reduction or a running total applies; OP_UNKNOWN for the others. */
static enum op folding_op(enum op op)
{
	switch (op) {
	case OP_REDUCE_SUM:
	case OP_CUM_SUM:
		return OP_ADD;
	case OP_REDUCE_PROD:
	case OP_CUM_PROD:
		return OP_MUL;
	case OP_REDUCE_MIN:
		return OP_MIN;
	case OP_REDUCE_MAX:
		return OP_MAX;
	default:
		return OP_UNKNOWN;
	}
}

/* The order of a sum or a product is the engine's choice, so it must not need rounding. */
static struct element fold(struct infer *cx, enum op op, enum dtype dtype, struct element a,
			   struct element b)
{
	struct element result = element_binary(cx, op, dtype, a, b);

	if (op == OP_MIN || op == OP_MAX)
		return result;
	if (result.divisor) {
		bool large = dim_is_const(result.dim) &&
			     (result.dim > MAX_EXACT_SUM || result.dim < -MAX_EXACT_SUM);

		return large ? ELEMENT_UNKNOWN : result;
	}

	struct element wide = element_binary(cx, op, DTYPE_FLOAT64, a, b);
	struct element narrow = element_cast(cx, DTYPE_FLOAT64, DTYPE_FLOAT32, wide);

	return !narrow.divisor && narrow.real == wide.real ? result : ELEMENT_UNKNOWN;
}

static void reduce_contents(struct infer *cx, enum op op, const struct fact *in, axis_set axes,
			    struct fact *out)
{
	struct element *contents = op == OP_UNKNOWN ? NULL : contents_add(cx, out);

	if (!contents)
		return;
	if (in->shape.count == 1 && in->shape.at[0] == 0 && (op == OP_ADD || op == OP_MUL))
		contents[0] = element_of_number(in->dtype, op == OP_MUL);
	if (in->extremes && out->n_contents == 1 && (op == OP_MIN || op == OP_MAX) &&
	    contents_exist(cx, in->shape))
		contents[0] =
			element_of_dim(op == OP_MIN ? in->extremes->least : in->extremes->greatest);
	if (!in->n_contents)
		return;

	struct dims kept = reduced_shape(cx, in->shape, axes, true);
	bool begun[MAX_INT_CONTENTS] = { false };
	int64_t index[MAX_RANK];

	for (int i = 0; i < in->n_contents; i++) {
		contents_index(in->shape, i, index);
		for (int axis = 0; axis < kept.count; axis++)
			index[axis] = axis_set_has(axes, axis) ? 0 : index[axis];

		int target = contents_position(kept, index);

		contents[target] =
			begun[target] ? fold(cx, op, in->dtype, contents[target], in->contents[i])
				      : in->contents[i];
		begun[target] = true;
	}
}

struct fact reduced_fact(struct infer *cx, enum op op, const struct fact *in, axis_set axes,
			 bool keep)
{
	struct fact out = fact_tensor(in->dtype, reduced_shape(cx, in->shape, axes, keep));

	reduce_contents(cx, op, in, axes, &out);
	return out;
}

static struct dims shape_without_axes(struct infer *cx, struct dims in, int count, bool keep)
{
	infer_lose(cx, "the axes are not constant");
	/* Several unknown axes may name one twice. */
	if (!keep && count != 1)
		return DIMS_UNKNOWN;
	if (!keep)
		return dims_of(operand_unknown_sizes(cx, in.count - 1, 1), in.count - 1);

	dim_t *sizes = infer_copy_dims(cx, in);

	for (int axis = 0; axis < in.count; axis++)
		if (sizes[axis] != 1)
			sizes[axis] = infer_size_from(cx, 1);
	return dims_of(sizes, in.count);
}

bool infer_reduce(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims axes = operand_list(cx, "axes", 1);
	bool keep = infer_attr_int(cx, "keepdims", 1);
	bool all = !axes.count && !infer_attr_int(cx, "noop_with_empty_axes", 0);
	axis_set reduced = ~(axis_set)0;

	if (!operand_check_dtype(cx, 1, DTYPE_INT64, "the axes"))
		return false;
	if (!dims_known(in->shape))
		return infer_output_tensor(cx, 0, in->dtype,
					   all && !keep ? DIMS_SCALAR : DIMS_UNKNOWN);
	/* ONNX Runtime does not look at the axes of a scalar. */
	if (in->shape.count && !all) {
		if (!dims_all_const(axes))
			return infer_output_tensor(
				cx, 0, in->dtype,
				shape_without_axes(cx, in->shape, axes.count, keep));
		if (!operand_axis_set(cx, axes, in->shape.count, &reduced))
			return false;
	}

	struct fact out = reduced_fact(cx, folding_op(infer_node(cx)->op), in, reduced, keep);

	return contents_output(cx, 0, &out);
}

bool infer_arg_extreme(struct infer *cx)
{
	struct dims in = infer_input_shape(cx, 0);
	int64_t axis = infer_attr_int(cx, "axis", 0);

	if (in.count <= 0)
		return infer_output_tensor(cx, 0, DTYPE_INT64, in);
	if (!infer_axis(cx, &axis, in.count))
		return false;
	return infer_output_tensor(
		cx, 0, DTYPE_INT64,
		reduced_shape(cx, in, (axis_set)1 << axis, infer_attr_int(cx, "keepdims", 1)));
}

static void running_totals(struct infer *cx, struct running running, const struct fact *in,
			   int axis, struct fact *out)
{
	struct element *contents = contents_add(cx, out);
	enum op op = running.op;
	bool reverse = running.reverse, exclusive = running.exclusive;
	int64_t index[MAX_RANK];

	for (int done = 0; done < out->n_contents; done++) {
		int i = reverse ? out->n_contents - 1 - done : done;

		contents_index(in->shape, i, index);
		index[axis] += reverse ? 1 : -1;

		int previous = contents_position(in->shape, index);

		if (previous < 0)
			contents[i] = exclusive ? element_of_number(in->dtype, op == OP_MUL)
						: in->contents[i];
		else
			contents[i] = fold(cx, op, in->dtype, contents[previous],
					   in->contents[exclusive ? previous : i]);
	}
}

/* The running sum of a tensor of ones is how some models count positions. */
static struct extremes running_extremes(struct running running, const struct fact *in, int axis)
{
	if (running.op != OP_ADD || dtype_bits(in->dtype) < 32 || !in->extremes ||
	    in->extremes->least != 1 || in->extremes->greatest != 1)
		return EXTREMES_UNKNOWN;
	return (struct extremes){ !running.exclusive,
				  dim_sub(in->shape.at[axis], running.exclusive) };
}

struct fact running_fact(struct infer *cx, struct running running, const struct fact *in, int axis)
{
	struct fact out = fact_tensor(in->dtype, in->shape);

	if (in->contents)
		running_totals(cx, running, in, axis, &out);
	contents_set_extremes(cx, &out, running_extremes(running, in, axis));
	return out;
}

bool infer_cumulative(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct running running = { folding_op(infer_node(cx)->op), infer_attr_int(cx, "reverse", 0),
				   infer_attr_int(cx, "exclusive", 0) };
	int64_t axis = infer_input_int(cx, 1);

	if (!operand_check_indices(cx, 1, "the axis"))
		return false;
	if (!dims_known(in->shape) || !dim_is_const(axis))
		return infer_same_as_input(cx);
	if (!infer_axis(cx, &axis, in->shape.count))
		return false;

	struct fact out = running_fact(cx, running, in, axis);

	return contents_output(cx, 0, &out);
}
