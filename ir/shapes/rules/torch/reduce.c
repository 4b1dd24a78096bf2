/* Ops that fold elements along axes. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/torch/promotion.h"
#include "ir/shapes/rules/torch/tensors.h"

struct reduction {
	struct fact in; /* in the result's type */
	enum op fold;
	struct dims axes; /* none stands for all */
	dim_t keep;
};

static struct reduction read_reduction(struct infer *cx, enum dtype dtype, int axes_place,
				       int keep_place)
{
	return (struct reduction){ cast_fact(cx, tensor_at(cx, 0, "self"), dtype), OP_UNKNOWN,
				   ints_at(cx, axes_place, "dim"),
				   bool_at(cx, keep_place, "keepdim", false) };
}

static bool reduce(struct infer *cx, const struct reduction *reduction, struct fact *out)
{
	const struct fact *in = &reduction->in;
	struct dims axes = reduction->axes;
	axis_set folded = ~(axis_set)0;
	int rank = in->shape.count;

	*out = fact_tensor(in->dtype, !axes.count && !reduction->keep ? DIMS_SCALAR : DIMS_UNKNOWN);
	if (rank < 0)
		return true;
	if (!dims_all_const(axes) || reduction->keep == DIM_UNKNOWN) {
		if (reduction->keep == 1 || (!reduction->keep && axes.count > 0))
			out->shape = shape_of_rank(cx, reduction->keep ? rank
								       : MAX(rank - axes.count, 0));
		return infer_lose(cx, "the axes are not constant");
	}
	if (axes.count && !operand_axis_set(cx, axes, MAX(rank, 1), &folded))
		return false;
	*out = reduced_fact(cx, reduction->fold, in, folded, reduction->keep);
	return true;
}

/* A second result, if there is one, has the same shape and the type `second`. */
static bool output_reduced(struct infer *cx, struct reduction reduction, enum dtype second)
{
	struct fact out;

	return reduce(cx, &reduction, &out) && output_fact(cx, out) &&
	       infer_output_tensor(cx, 1, second, out.shape);
}

static enum dtype reduced_dtype(enum op op, enum dtype dtype)
{
	switch (op) {
	case OP_ATEN_ALL:
	case OP_ATEN_ANY:
		return dtype == DTYPE_UINT8 || !dtype ? dtype : DTYPE_BOOL;
	case OP_ATEN_ARGMAX:
	case OP_ATEN_ARGMIN:
	case OP_ATEN_COUNT_NONZERO:
		return DTYPE_INT64;
	case OP_ATEN_LOGSUMEXP:
		return promote_to_float(dtype);
	case OP_ATEN_NANSUM:
	case OP_ATEN_PROD:
	case OP_ATEN_SUM:
		return promote_to_long(dtype);
	default:
		return dtype;
	}
}

static enum op folding_op(enum op op, enum dtype dtype)
{
	bool is_logic = dtype == DTYPE_BOOL;

	if (op == OP_ATEN_AMAX || op == OP_ATEN_MAX || (op == OP_ATEN_ANY && is_logic))
		return OP_MAX;
	if (op == OP_ATEN_AMIN || op == OP_ATEN_MIN || (op == OP_ATEN_ALL && is_logic))
		return OP_MIN;
	if ((op == OP_ATEN_SUM || op == OP_ATEN_CUMSUM) && !is_logic)
		return OP_ADD;
	return op == OP_ATEN_PROD || op == OP_ATEN_CUMPROD ? OP_MUL : OP_UNKNOWN;
}

bool infer_torch_reduce(struct infer *cx)
{
	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);

	enum op op = torch_op(cx);
	bool takes_no_axes = (op == OP_ATEN_SUM || op == OP_ATEN_MEAN || op == OP_ATEN_PROD) &&
			     torch_overload_is(cx, "");
	enum dtype dtype = dtype_at(cx, takes_no_axes ? 1 : 3,
				    reduced_dtype(op, tensor_at(cx, 0, "self")->dtype));
	struct reduction reduction = read_reduction(cx, dtype, takes_no_axes ? NO_PLACE : 1, 2);

	/* For `all` and `any` alone, an empty list means no axes. */
	if (torch_overload_is(cx, "dims") && !reduction.axes.count &&
	    !argument_is_none(argument_at(cx, 1, "dim")))
		return output_like(cx, 0, &reduction.in);
	reduction.fold = folding_op(op, dtype);
	return output_reduced(cx, reduction, DTYPE_UNKNOWN);
}

bool infer_torch_extreme(struct infer *cx)
{
	struct reduction reduction = read_reduction(cx, tensor_at(cx, 0, "self")->dtype, 1, 2);

	reduction.fold = folding_op(torch_op(cx), reduction.in.dtype);
	return output_reduced(cx, reduction, DTYPE_INT64);
}

bool infer_torch_kthvalue(struct infer *cx)
{
	int place = torch_op(cx) == OP_ATEN_KTHVALUE ? 2 : 1;
	struct reduction reduction =
		read_reduction(cx, tensor_at(cx, 0, "self")->dtype, NO_PLACE, place + 1);

	reduction.axes = DIMS(int_at(cx, place, "dim", -1));
	return output_reduced(cx, reduction, DTYPE_INT64);
}

bool infer_torch_variance(struct infer *cx)
{
	enum dtype dtype = tensor_at(cx, 0, "self")->dtype;

	return output_reduced(cx,
			      read_reduction(cx, real_part_type(dtype),
					     torch_overload_is(cx, "") ? NO_PLACE : 1, 3),
			      dtype);
}

bool infer_torch_norm(struct infer *cx)
{
	bool takes_no_axes = torch_overload_is(cx, "ScalarOpt_dtype");
	enum dtype dtype = dtype_at(cx, takes_no_axes ? 2 : 4, tensor_at(cx, 0, "self")->dtype);
	int place = torch_op(cx) == OP_ATEN_FROBENIUS_NORM ? 1 : 2;

	return output_reduced(cx,
			      read_reduction(cx, real_part_type(dtype),
					     takes_no_axes ? NO_PLACE : place, place + 1),
			      DTYPE_UNKNOWN);
}

bool infer_torch_cosine_similarity(struct infer *cx)
{
	struct argument pair[] = { argument_at(cx, 0, "x1"), argument_at(cx, 1, "x2") };
	struct reduction reduction = { fact_tensor(promote_operands(pair, 2), DIMS_UNKNOWN),
				       .axes = DIMS(int_at(cx, 2, "dim", 1)) };

	return infer_broadcast(cx, argument_shape(pair[0]), argument_shape(pair[1]),
			       &reduction.in.shape) &&
	       output_reduced(cx, reduction, DTYPE_UNKNOWN);
}

bool infer_torch_cumulative(struct infer *cx)
{
	const struct fact *given = tensor_at(cx, 0, "self");
	enum dtype dtype =
		torch_in_place(cx) ? given->dtype : dtype_at(cx, 2, promote_to_long(given->dtype));
	struct fact in = cast_fact(cx, given, dtype);
	dim_t axis = int_at(cx, 1, "dim", DIM_UNKNOWN);

	/* Floats are summed in a wider type. */
	if (!can_place(in.shape, axis) || !in.shape.count || !dtype_is_integer(dtype))
		return output_like(cx, 0, &in);
	return infer_axis(cx, &axis, in.shape.count) &&
	       output_fact(cx, running_fact(cx, (struct running){ folding_op(torch_op(cx), dtype) },
					    &in, axis));
}

bool infer_torch_diff(struct infer *cx)
{
	struct fact out = *tensor_at(cx, 0, "self");
	dim_t times = int_at(cx, 1, "n", 1), axis = int_at(cx, 2, "dim", -1);
	struct argument ends[] = { argument_at(cx, 3, "prepend"), argument_at(cx, 4, "append") };

	if (times == 0)
		return output_like(cx, 0, &out);
	for (int i = 0; i < 2; i++)
		if (!argument_is_none(ends[i]))
			out.dtype = promote_types(out.dtype, argument_tensor_dtype(ends[i]));
	if (!can_place(out.shape, axis) || !dim_is_const(times))
		return output_without_axes(cx, &out, 0);
	if (!infer_axis(cx, &axis, out.shape.count))
		return false;

	dim_t size = dim_sub(out.shape.at[axis], times);

	for (int i = 0; i < 2; i++)
		if (!argument_is_none(ends[i]))
			size = dim_add(size, layer_dim(argument_shape(ends[i]), axis));
	return infer_output_tensor(cx, 0, out.dtype,
				   shape_with_size(cx, out.shape, axis, integer_max(cx, size, 0)));
}

/* `reduction` is 0 for none, 1 for the mean and 2 for the sum. */
static bool output_loss(struct infer *cx, int place, enum dtype dtype, struct dims each)
{
	dim_t reduction = int_at(cx, place, "reduction", 1);

	return infer_output_tensor(cx, 0, dtype,
				   !reduction                ? each
				   : dim_is_const(reduction) ? DIMS_SCALAR
							     : DIMS_UNKNOWN);
}

bool infer_torch_loss(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self"), *target = tensor_at(cx, 1, "target");
	int place = 2 + (torch_op(cx) == OP_ATEN_BINARY_CROSS_ENTROPY) +
		    2 * (torch_op(cx) == OP_ATEN_BINARY_CROSS_ENTROPY_WITH_LOGITS);
	struct dims shape;

	return infer_broadcast(cx, in->shape, target->shape, &shape) &&
	       output_loss(cx, place, in->dtype == target->dtype ? in->dtype : DTYPE_UNKNOWN,
			   shape);
}

bool infer_torch_class_loss(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self"), *target = tensor_at(cx, 1, "target");
	struct dims each = dims_known(in->shape)
				   ? shape_without_axis(cx, in->shape, in->shape.count > 1)
				   : in->shape;
	bool keeps_type = dtype_is_integer(target->dtype) || target->dtype == in->dtype;

	for (int axis = 0; target->shape.count == each.count && axis < each.count; axis++)
		if (!unify_size(cx, &each, axis, target->shape.at[axis],
				"the sizes of the scores and of the target"))
			return false;
	return output_loss(cx, 3, keeps_type ? in->dtype : DTYPE_UNKNOWN, each);
}
