/* Ops that read or write a part of a tensor, chosen by starts, ends and steps. */
#include "ir/expansion/paddle/arrays.h"
#include "ir/expansion/paddle/operands.h"

struct cuts {
	struct ints axes;
	struct value *starts, *ends, *steps; /* `steps` may be NULL */
	/* Those of the axes that are indexed by one number, and so are not in the result. */
	struct ints dropped;
};

static struct value *is_below(struct expander *ex, struct value *numbers, int64_t bound)
{
	return ex_folded(ex, EX(ex, OP_LESS, numbers, ex_int(ex, DTYPE_INT64, bound)));
}

/*
 * Going backward, Paddle 2 takes an end of -1 to lie before the first element. A strided_slice
 * stops short of that element for any other end. A program that names no version may be of
 * Paddle 3, whose open end is below -INT32_MAX.
 */
static struct value *ends_for_onnx(struct expander *ex, struct value *x, const struct cuts *cuts)
{
	struct value *is_backward = is_below(ex, cuts->steps, 0), *ends = cuts->ends;

	if (ex_is_known(is_backward) &&
	    !ints_contain(ex_known_ints(ex, is_backward, "the steps"), 1))
		return ends;
	struct value *is_open = EX(ex, OP_EQUAL, ends, ex_int(ex, DTYPE_INT64, -1));

	if (!ex_exporter(ex))
		is_open = EX(ex, OP_OR, is_open, is_below(ex, ends, 1 - INT32_MAX));
	is_open = ex_folded(ex, EX(ex, OP_AND, is_backward, is_open));
	if (ex_has_attr(ex, "strides") &&
	    (!ex_is_known(is_open) || ints_contain(ex_known_ints(ex, is_open, "the ends"), 0)))
		ends = EX(ex, OP_MAX, ends,
			  EX(ex, OP_NEG, ex_pick(ex, EX(ex, OP_SHAPE, x), cuts->axes)));
	return ex_folded(ex, EX(ex, OP_WHERE, is_open, ex_int(ex, DTYPE_INT64, -INT64_MAX), ends));
}

static struct cuts read_cuts(struct expander *ex, struct value *x)
{
	int rank = ex_rank(ex, x);
	struct cuts cuts = {
		ex_axes(ex, ex_attr_ints(ex, "axes"), rank),
		ex_required_vector(ex, "StartsTensor|StartsTensorList|Starts", "starts"),
		ex_required_vector(ex, "EndsTensor|EndsTensorList|Ends", "ends"),
		ex_vector_argument(ex, "StridesTensor|StridesTensorList|StepsTensorList|Steps",
				   "strides|steps"),
		ex_axes(ex, ex_attr_ints(ex, "decrease_axis|decrease_axes"), rank),
	};

	if (ex_vector_length(ex, cuts.starts) != cuts.axes.count ||
	    ex_vector_length(ex, cuts.ends) != cuts.axes.count ||
	    (cuts.steps && ex_vector_length(ex, cuts.steps) != cuts.axes.count))
		ex_fail(ex, "it needs a start, an end and any step for each of its %d axes",
			cuts.axes.count);
	for (int i = 0; i < cuts.dropped.count; i++)
		if (!ints_contain(cuts.axes, cuts.dropped.at[i]))
			ex_give_up(ex, "it drops an axis that it does not cut");
	for (int i = 0; i < cuts.axes.count; i++)
		if (ints_contain((struct ints){ i, cuts.axes.at }, cuts.axes.at[i]))
			ex_fail(ex, "it cuts axis %" PRId64 " twice", cuts.axes.at[i]);
	cuts.steps = ex_folded(ex, cuts.steps);
	if (cuts.steps && !ex_is_pir(ex) && ex_exporter(ex) < 3)
		cuts.ends = ends_for_onnx(ex, x, &cuts);
	return cuts;
}

/* Makes the cuts at these places of the lists, along these axes. */
static struct value *slice(struct expander *ex, struct value *x, const struct cuts *cuts,
			   struct ints places, struct ints axes)
{
	if (!places.count)
		return x;
	return EX(ex, OP_SLICE, x, ex_pick(ex, cuts->starts, places),
		  ex_pick(ex, cuts->ends, places), ex_vector(ex, axes),
		  cuts->steps ? ex_pick(ex, cuts->steps, places) : NULL);
}

static void expand_slice(struct expander *ex)
{
	struct value *x = ex_input(ex, "Input");

	if (ex_fact(x)->kind == TYPE_SEQUENCE) {
		expand_array_slice(ex);
		return;
	}
	struct cuts cuts = read_cuts(ex, x);
	struct ints places = { 0, ex_new_ints(ex, cuts.axes.count).at };
	struct ints axes = { 0, ex_new_ints(ex, cuts.axes.count).at };

	for (int i = 0; i < cuts.axes.count; i++) {
		if (ints_contain(cuts.dropped, cuts.axes.at[i]))
			continue;
		places.at[places.count++] = i;
		axes.at[axes.count++] = cuts.axes.at[i];
	}
	x = slice(ex, x, &cuts, places, axes);
	for (int axis = ex_rank(ex, x) - 1; axis >= 0; axis--)
		for (int i = 0; i < cuts.axes.count; i++)
			if (cuts.axes.at[i] == axis && ints_contain(cuts.dropped, axis))
				x = ex_gather(ex, x, ex_element(ex, cuts.starts, i), axis);
	ex_output(ex, "Out", x);
}

/* The value is meant for x[...], which lacks the dropped axes and has new ones for each None. */
static struct value *align_with_region(struct expander *ex, struct value *value, int rank,
				       struct ints dropped)
{
	struct ints added = ex_attr_ints(ex, "none_axes");
	struct ints seen = { 0, ex_new_ints(ex, rank + added.count).at };
	int value_rank = ex_rank(ex, value);
	struct ints surplus = { 0, ex_new_ints(ex, value_rank).at };
	struct ints missing = { 0, ex_new_ints(ex, rank).at };

	for (int axis = 0, next = 0; axis <= rank; axis++) {
		for (; next < added.count && (axis == rank || added.at[next] <= axis); next++)
			seen.at[seen.count++] = -1;
		if (axis < rank && !ints_contain(dropped, axis))
			seen.at[seen.count++] = axis;
	}
	int skipped = seen.count - value_rank;
	struct ints covered = { MIN(value_rank, seen.count), seen.at + MAX(skipped, 0) };

	for (int axis = 0; axis < value_rank; axis++)
		if (skipped + axis < 0 || seen.at[skipped + axis] < 0)
			surplus.at[surplus.count++] = axis;
	for (int axis = 0; axis < rank; axis++)
		if (!ints_contain(covered, axis))
			missing.at[missing.count++] = axis;
	return ex_folded(ex, ex_unsqueeze(ex, ex_squeeze(ex, value, surplus), missing));
}

/* Narrows the region axis by axis, and then writes each one back into the one before. */
static void expand_set_value(struct expander *ex)
{
	struct value *x = ex_input(ex, "Input"), *value = ex_input(ex, "ValueTensor");
	struct cuts cuts = read_cuts(ex, x);
	int rank = ex_rank(ex, x), count = cuts.axes.count;
	struct value *regions[MAX_RANK + 1] = { x }, *positions[MAX_RANK];

	if (!value)
		value = ex_listed_tensor(ex, ex_dtype(ex, x), ex_attr_ints(ex, "shape"));
	for (int i = 0; i < count; i++) {
		int axis = (int)cuts.axes.at[i];

		/* Paddle 2 makes sense of the range from -1 to 0, as a computed index gives it. */
		positions[i] =
			ints_contain(cuts.dropped, axis) && !ex_is_pir(ex)
				? ex_pick(ex, cuts.starts, INTS(i))
				: slice(ex, ex_positions(ex, x, axis), &cuts, INTS(i), INTS(0));
		positions[i] = ex_folded(ex, positions[i]);
		regions[i + 1] = ex_gather(ex, regions[i], positions[i], axis);
	}
	value = align_with_region(ex, ex_cast(ex, value, ex_dtype(ex, x)), rank, cuts.dropped);
	value = ex_broadcast_like(ex, value, regions[count]);
	for (int i = count - 1; i >= 0; i--) {
		int axis = (int)cuts.axes.at[i];
		struct value *indices = ex_broadcast_like(
			ex, ex_along_axis(ex, positions[i], axis, rank), regions[i + 1]);

		value = ex_node(ex, OP_SCATTER_ELEMENTS, VALUES(regions[i], indices, value),
				ATTRS(ex_int_attr(ex, "axis", axis)));
	}
	ex_output(ex, "Out", value);
}

/* A size of -1 takes all that follows the offset. */
static void expand_crop(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *starts = ex_required_vector(ex, "OffsetsTensor|Offsets", "offsets");
	struct value *sizes = ex_required_vector(ex, "ShapeTensor|Shape", "shape");

	sizes = ex_replace_negative(ex, sizes, EX(ex, OP_SUB, ex_all_sizes(ex, x), starts));
	ex_output(ex, "Out",
		  EX(ex, OP_SLICE, x, starts, ex_folded(ex, EX(ex, OP_ADD, starts, sizes))));
}

static void expand_flip(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct ints axes = ex_ints_argument(ex, "Axis|axis", "axis");
	struct value *back = ex_vector(ex, ex_repeated(ex, -1, axes.count));

	if (axes.count && ex_fact(x)->shape.count)
		x = EX(ex, OP_SLICE, x, back,
		       ex_vector(ex, ex_repeated(ex, -INT64_MAX, axes.count)), ex_vector(ex, axes),
		       back);
	ex_output(ex, "Out", x);
}

static struct value *roll_axis(struct expander *ex, struct value *x, struct value *shift, int axis)
{
	struct value *sources = EX(ex, OP_MOD, EX(ex, OP_SUB, ex_positions(ex, x, axis), shift),
				   ex_sizes(ex, x, axis, axis + 1));

	return ex_gather(ex, x, ex_folded(ex, sources), axis);
}

/* With no axis, the elements move along all of them as one row. */
static void expand_roll(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *shifts = ex_required_vector(ex, "ShiftsTensor|Shifts", "shifts");
	struct ints axes = ex_axes(ex, ex_attr_ints(ex, "axis"), ex_rank(ex, x));

	if (ex_vector_length(ex, shifts) != MAX(axes.count, 1))
		ex_fail(ex, "it needs one shift for each axis");
	if (!axes.count)
		x = ex_reshape_exactly(ex, roll_axis(ex, ex_flattened(ex, x), shifts, 0),
				       ex_all_sizes(ex, x));
	for (int i = 0; i < axes.count; i++)
		x = roll_axis(ex, x, ex_element(ex, shifts, i), (int)axes.at[i]);
	ex_output(ex, "Out", x);
}

#define BOUNDS "StartsTensor? EndsTensor? StartsTensorList?* EndsTensorList?*"
#define SIZING "StartsTensor EndsTensor StartsTensorList EndsTensorList"

const struct op_definition paddle_slicing[] = {
	DESC_OP("slice", expand_slice, FAMILY_MOVEMENT, "Input " BOUNDS, "Out", SIZING),
	PIR_OP("slice", expand_slice, FAMILY_MOVEMENT, "Input Starts* Ends*", "Out", "Starts Ends"),
	DESC_OP("strided_slice", expand_slice, FAMILY_MOVEMENT,
		"Input " BOUNDS " StridesTensor? StridesTensorList?*", "Out",
		SIZING " StridesTensor StridesTensorList"),
	PIR_OP("strided_slice", expand_slice, FAMILY_MOVEMENT, "Input Starts* Ends* Steps*", "Out",
	       "Starts Ends Steps"),
	DESC_OP("set_value", expand_set_value, FAMILY_MOVEMENT,
		"Input ValueTensor? StartsTensorList?* EndsTensorList?* StepsTensorList?*", "Out"),
	PIR_OP("set_value", expand_set_value, FAMILY_MOVEMENT, "Input Starts* Ends* Steps*", "Out"),
	PIR_OP("set_value_with_tensor", expand_set_value, FAMILY_MOVEMENT,
	       "Input ValueTensor Starts* Ends* Steps*", "Out"),
	DESC_OP("crop_tensor", expand_crop, FAMILY_MOVEMENT,
		"X Shape? ShapeTensor?* Offsets? OffsetsTensor?*", "Out",
		"Shape ShapeTensor Offsets OffsetsTensor"),
	PIR_OP("crop", expand_crop, FAMILY_MOVEMENT, "X Shape* Offsets*", "Out", "Shape Offsets"),
	PADDLE_OP("flip", expand_flip, FAMILY_MOVEMENT, "X", "Out"),
	DESC_OP("reverse", expand_flip, FAMILY_MOVEMENT, "X", "Out"),
	DESC_OP("roll", expand_roll, FAMILY_MOVEMENT, "X ShiftsTensor?", "Out"),
	PIR_OP("roll", expand_roll, FAMILY_MOVEMENT, "X Shifts*", "Out"),
	{ 0 },
};
