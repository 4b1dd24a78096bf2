/* Ops that keep every element, and change only its type, its place or nothing. */
#include "ir/expansion/paddle/operands.h"

static void expand_copy(struct expander *ex)
{
	ex_output(ex, "Out", ex_input(ex, "X|In"));
}

static void expand_cast(struct expander *ex)
{
	enum dtype dtype = ex_attr_dtype(ex, "out_dtype|dtype", DTYPE_UNKNOWN);

	if (!dtype)
		ex_fail(ex, "it does not say which type to cast to");
	ex_output(ex, "Out", ex_cast(ex, ex_input(ex, "X"), dtype));
}

/* An empty tensor does not tell what -1 stands for, so that gets the number it has for others. */
static struct value *with_rest_filled_in(struct expander *ex, struct value *x, struct value *shape)
{
	const struct fact *sizes = ex_fact(shape);
	dim_t taken = sizes->contents ? 1 : DIM_UNKNOWN;

	for (int i = 0; sizes->contents && i < sizes->n_contents; i++)
		if (sizes->contents[i].dim != -1)
			taken = dim_mul(taken, sizes->contents[i].dim ? sizes->contents[i].dim
								      : known_size(x, i));
	dim_t rest = dim_exact_div(dims_product(ex_fact(x)->shape), taken);

	return dim_is_const(rest) && rest > 0
		       ? ex_replace_negative(ex, shape, ex_int(ex, DTYPE_INT64, rest))
		       : shape;
}

/* In PIR a 0 keeps a size, as in ONNX, only if the tensor is not empty. */
static struct value *reshape_maybe_empty(struct expander *ex, struct value *x, struct value *shape)
{
	const struct fact *sizes = ex_fact(shape);
	bool is_empty = dims_product(ex_fact(x)->shape) == 0;
	bool has_zero = false, is_open = !sizes->contents;

	for (int i = 0; sizes->contents && i < sizes->n_contents; i++) {
		has_zero |= sizes->contents[i].dim == 0;
		is_open |= dim_lower_bound(sizes->contents[i].dim) < 0;
	}
	if (is_empty && has_zero && is_open)
		ex_give_up(ex, "nndb does not reshape an empty tensor by both 0 and -1");
	if (is_open || (has_zero && !is_empty))
		return EX(ex, OP_RESHAPE, x, shape);
	return ex_reshape_exactly(ex, x, shape);
}

static void expand_reshape(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *shape = ex_required_vector(ex, "ShapeTensor|Shape", "shape|dims");

	ex_output(ex, "Out",
		  ex_is_pir(ex) && may_be_empty(x)
			  ? reshape_maybe_empty(ex, x, with_rest_filled_in(ex, x, shape))
			  : EX(ex, OP_RESHAPE, x, shape));
}

static void expand_flatten_to_matrix(struct expander *ex)
{
	struct attr axis = ex_int_attr(ex, "axis", ex_attr_int(ex, "axis", 1));

	ex_output(ex, "Out", ex_node(ex, OP_FLATTEN, VALUES(ex_input(ex, "X")), ATTRS(axis)));
}

static void expand_flatten(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	int rank = ex_rank(ex, x);

	if (!rank) {
		ex_output(ex, "Out", ex_flattened(ex, x));
		return;
	}
	int first = ex_axis(ex, ex_attr_int(ex, "start_axis", 1), rank);
	int last = ex_axis(ex, ex_attr_int(ex, "stop_axis", 1), rank);

	if (last < first)
		ex_fail(ex, "it starts at axis %d but stops at axis %d", first, last);
	ex_output(ex, "Out", ex_merge_axes(ex, x, first, last + 1));
}

/*
 * Paddle leaves an axis whose size is not 1. As it does in the shapes that it declares, we take an
 * open size to be 1 if its axis is named, and otherwise to be larger. A run knows the sizes.
 */
static void expand_squeeze(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct ints axes = ex_ints_argument(ex, "Axes|axes", "axes");

	if (!axes.count) {
		ex_assume_open_sizes_exceed_one(ex, x, "a size that squeeze is taken to keep");
		ex_output(ex, "Out", EX(ex, OP_SQUEEZE, x));
		return;
	}
	int rank = ex_rank(ex, x);
	struct ints dropped = { 0, ex_new_ints(ex, rank).at };

	axes = ex_axes(ex, axes, MAX(rank, 1));
	for (int axis = 0; axis < rank; axis++)
		if (ints_contain(axes, axis) && !dim_proves_different(known_size(x, axis), 1))
			dropped.at[dropped.count++] = axis;
	ex_output(ex, "Out", ex_squeeze(ex, x, dropped));
}

/* Paddle puts in one axis after another, where ONNX names their places in the result. */
static void expand_unsqueeze(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct ints axes = ex_ints_argument(ex, "AxesTensorList|AxesTensor|Axes", "axes");

	if (axes.count > MAX_RANK)
		ex_fail(ex, "it adds %d axes, which no tensor can have", axes.count);
	for (int i = 0; axes.count > 1 && i < axes.count && !ex_has_failed(ex); i++) {
		axes.at[i] = ex_axis(ex, axes.at[i], ex_rank(ex, x) + i + 1);
		for (int earlier = 0; earlier < i; earlier++)
			axes.at[earlier] += axes.at[earlier] >= axes.at[i];
	}
	ex_output(ex, "Out", ex_unsqueeze(ex, x, axes));
}

static void expand_transpose(struct expander *ex)
{
	struct ints order = ex_attr_ints(ex, "axis|perm");

	ex_output(ex, "Out", ex_transpose(ex, ex_input(ex, "X"), ex_axes(ex, order, order.count)));
}

#define SHAPED "X Shape? ShapeTensor?*"
#define UNSQUEEZED "X AxesTensor? AxesTensorList?*"

const struct op_definition paddle_reshaping[] = {
	PADDLE_OP("assign", expand_copy, FAMILY_MOVEMENT, "X", "Out"),
	PIR_OP("assign_out_", expand_copy, FAMILY_MOVEMENT, "X Output", "Out",
	       .shape_only = "Output"),
	PADDLE_OP("share_data", expand_copy, FAMILY_MOVEMENT, "X", "Out", .view = true),
	PADDLE_OP("memcpy", expand_copy, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("memcpy_d2h", expand_copy, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("memcpy_h2d", expand_copy, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("print", expand_copy, FAMILY_OTHER, "In", "Out"),
	DESC_OP("lod_reset", expand_copy, FAMILY_MOVEMENT, "X Y?", "Out"),
	PADDLE_OP("cast", expand_cast, FAMILY_MOVEMENT, "X", "Out"),

	DESC_OP("reshape", expand_reshape, FAMILY_MOVEMENT, SHAPED, "Out", "Shape ShapeTensor",
		.view = true),
	DESC_OP("reshape2", expand_reshape, FAMILY_MOVEMENT, SHAPED, "Out XShape~",
		"Shape ShapeTensor", .view = true),
	PIR_OP("reshape", expand_reshape, FAMILY_MOVEMENT, "X Shape*", "Out XShape~", "Shape",
	       .view = true),
	DESC_OP("flatten", expand_flatten_to_matrix, FAMILY_MOVEMENT, "X", "Out", .view = true),
	DESC_OP("flatten2", expand_flatten_to_matrix, FAMILY_MOVEMENT, "X", "Out XShape~",
		.view = true),
	DESC_OP("flatten_contiguous_range", expand_flatten, FAMILY_MOVEMENT, "X", "Out XShape~",
		.view = true),
	PIR_OP("flatten", expand_flatten, FAMILY_MOVEMENT, "X", "Out XShape~", .view = true),
	DESC_OP("squeeze", expand_squeeze, FAMILY_MOVEMENT, "X", "Out", .view = true),
	DESC_OP("squeeze2", expand_squeeze, FAMILY_MOVEMENT, "X", "Out XShape~", .view = true),
	PIR_OP("squeeze", expand_squeeze, FAMILY_MOVEMENT, "X Axes*", "Out XShape~", "Axes",
	       .view = true),
	DESC_OP("unsqueeze", expand_unsqueeze, FAMILY_MOVEMENT, UNSQUEEZED, "Out",
		"AxesTensor AxesTensorList", .view = true),
	DESC_OP("unsqueeze2", expand_unsqueeze, FAMILY_MOVEMENT, UNSQUEEZED, "Out XShape~",
		"AxesTensor AxesTensorList", .view = true),
	PIR_OP("unsqueeze", expand_unsqueeze, FAMILY_MOVEMENT, "X Axes*", "Out XShape~", "Axes",
	       .view = true),
	PADDLE_OP("transpose", expand_transpose, FAMILY_MOVEMENT, "X", "Out"),
	DESC_OP("transpose2", expand_transpose, FAMILY_MOVEMENT, "X", "Out XShape~"),
	{ 0 },
};
