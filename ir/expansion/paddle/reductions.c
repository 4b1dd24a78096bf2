/* Ops that reduce, accumulate or sort along axes. */
#include "ir/expansion/paddle/nn.h"

#include <math.h>

/* A scalar may name axis 0 or -1, and stays as it is. */
static bool is_scalar(const struct value *value)
{
	return !ex_fact(value)->shape.count;
}

static bool keeps_axes(struct expander *ex)
{
	return ex_attr_int(ex, "keep_dim|keepdim|keepdims", false);
}

/* No axes stand for all of them, as in ONNX. A ProgramDesc that does not list any means axis 0. */
static struct ints reduced_axes(struct expander *ex)
{
	static const char slots[] = "AxisTensor|AxisTensorList|Axis|dim", attrs[] = "dim|axis";

	if (ex_attr_int(ex, "reduce_all", false))
		return ex_new_ints(ex, 0);
	if (!ex_is_pir(ex) && !ex_input(ex, slots) && !ex_has_attr(ex, attrs))
		return ex_counting(ex, 0, 1);
	return ex_ints_argument(ex, slots, attrs);
}

static struct value *reduce(struct expander *ex, struct value *x)
{
	if (is_scalar(x))
		return x;
	struct ints axes = reduced_axes(ex);

	/* ONNX Runtime overlooks a negative axis of an empty tensor. */
	if (dims_known(ex_fact(x)->shape))
		axes = ex_axes(ex, axes, ex_rank(ex, x));
	return nn_reduce(ex, ex_row_op(ex), x, axes, keeps_axes(ex));
}

/* The mean of nothing is NaN in Paddle, and 0 in ONNX Runtime. */
static void output_mean(struct expander *ex, struct value *mean)
{
	struct value *x = ex_input(ex, "X");

	if (may_be_empty(x) && dtype_is_float(ex_fact(x)->dtype))
		mean = EX(ex, OP_WHERE, nn_with(ex, OP_EQUAL, EX(ex, OP_SIZE, x), 0),
			  nn_number(ex, x, NAN), mean);
	ex_output(ex, "Out", mean);
}

static void expand_mean(struct expander *ex)
{
	output_mean(ex, reduce(ex, ex_input(ex, "X")));
}

static void expand_mean_of_all(struct expander *ex)
{
	output_mean(ex,
		    nn_reduce(ex, OP_REDUCE_MEAN, ex_input(ex, "X"), (struct ints){ 0 }, false));
}

static void expand_reduce(struct expander *ex)
{
	ex_output(ex, "Out", reduce(ex, ex_input(ex, "X")));
}

static void expand_sum(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	enum dtype given = ex_dtype(ex, x);
	bool widens = given == DTYPE_BOOL || (dtype_is_integer(given) && dtype_bits(given) < 64);
	enum dtype dtype = ex_attr_dtype(ex, "out_dtype|dtype", widens ? DTYPE_INT64 : given);

	x = ex_cast(ex, x, dtype);
	if (!dtype_is_float(dtype) && dtype_bits(dtype) < 32)
		x = ex_cast(ex, x, DTYPE_INT32);
	ex_output(ex, "Out", ex_cast(ex, reduce(ex, x), dtype));
}

static void expand_reduce_truth(struct expander *ex)
{
	struct value *bits = ex_cast(ex, ex_cast(ex, ex_input(ex, "X"), DTYPE_BOOL), DTYPE_INT32);

	ex_output(ex, "Out", EX(ex, OP_GREATER, reduce(ex, bits), ex_int(ex, DTYPE_INT32, 0)));
}

static void expand_cumsum(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *axis = ex_scalar_argument(ex, "Axis|axis", "axis", DTYPE_INT64, -1);
	bool is_flat = ex_attr_int(ex, "flatten", false);
	struct value *sums = ex_node(
		ex, OP_CUM_SUM,
		VALUES(is_flat || is_scalar(x) ? ex_flattened(ex, x) : x, ex_folded(ex, axis)),
		ATTRS(ex_int_attr(ex, "exclusive", ex_attr_int(ex, "exclusive", false) != 0),
		      ex_int_attr(ex, "reverse", ex_attr_int(ex, "reverse", false) != 0)));

	ex_output(ex, "Out", is_scalar(x) && !is_flat ? ex_squeeze(ex, sums, INTS(0)) : sums);
}

/* ONNX has no such op, so each result is the product of a row of a triangle. */
static void expand_cumprod(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");

	if (is_scalar(x)) {
		ex_output(ex, "Out", x);
		return;
	}
	int rank = ex_rank(ex, x), axis = ex_axis(ex, ex_attr_int(ex, "dim", -1), rank);
	struct value *places = ex_positions(ex, x, axis);
	struct value *result = ex_along_axis(ex, places, axis, rank + 1);
	struct value *factor = ex_along_axis(ex, places, axis + 1, rank + 1);
	bool is_reversed = ex_attr_int(ex, "reverse", false);
	struct value *counts =
		EX(ex, ex_attr_int(ex, "exclusive", false) ? OP_LESS : OP_LESS_OR_EQUAL,
		   is_reversed ? result : factor, is_reversed ? factor : result);
	struct value *factors = EX(ex, OP_WHERE, counts, ex_unsqueeze(ex, x, INTS(axis)),
				   ex_int(ex, ex_dtype(ex, x), 1));

	ex_output(ex, "Out", nn_reduce(ex, OP_REDUCE_PROD, factors, INTS(axis + 1), false));
}

static void expand_arg_extreme(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	bool is_flat = ex_attr_int(ex, "flatten", false) || is_scalar(x);
	int64_t axis = is_flat ? 0 : ex_int_argument(ex, "Axis|axis", "axis", -1);
	struct value *places =
		ex_node(ex, ex_row_op(ex), VALUES(is_flat ? ex_flattened(ex, x) : x),
			ATTRS(ex_int_attr(ex, "axis", axis),
			      ex_int_attr(ex, "keepdims", keeps_axes(ex) && !is_flat)));

	if (is_flat && keeps_axes(ex))
		places = ex_unsqueeze(ex, places, ex_counting(ex, 0, ex_rank(ex, x)));
	ex_output(ex, "Out", ex_cast(ex, places, ex_attr_dtype(ex, "dtype", DTYPE_INT64)));
}

static void output_top(struct expander *ex, struct value *count, bool is_descending)
{
	struct value *x = ex_input(ex, "X");
	struct value **top =
		ex_node_with(ex, OP_TOP_K, VALUES(is_scalar(x) ? ex_flattened(ex, x) : x, count),
			     ATTRS(ex_int_attr(ex, "axis", ex_attr_int(ex, "axis", -1)),
				   ex_int_attr(ex, "largest", is_descending)),
			     2);

	ex_output(ex, "Out", is_scalar(x) ? x : top[0]);
	ex_output(ex, "Indices", is_scalar(x) ? ex_int(ex, DTYPE_INT64, 0) : top[1]);
}

static void expand_top_k(struct expander *ex)
{
	output_top(ex, ex_required_vector(ex, "K", "k"), ex_attr_int(ex, "largest", true));
}

static void expand_kth_value(struct expander *ex)
{
	static const char *const slots[] = { "Out", "Indices" };
	struct value *x = ex_input(ex, "X");
	int64_t k = ex_attr_int(ex, "k", 1);

	if (k < 1)
		ex_fail(ex, "k is %" PRId64, k);
	if (k < 1 || is_scalar(x)) {
		output_top(ex, ex_vector(ex, INTS(1)), false);
		return;
	}
	int axis = ex_axis(ex, ex_attr_int(ex, "axis", -1), ex_rank(ex, x));
	struct value *last =
		keeps_axes(ex) ? ex_vector(ex, INTS(k - 1)) : ex_int(ex, DTYPE_INT64, k - 1);
	struct value **least = ex_node_with(
		ex, OP_TOP_K, VALUES(x, ex_vector(ex, INTS(k))),
		ATTRS(ex_int_attr(ex, "axis", axis), ex_int_attr(ex, "largest", false)), 2);

	for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
		ex_output(ex, slots[i], ex_gather(ex, least[i], last, axis));
}

static void expand_argsort(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	int axis = ex_axis(ex, ex_attr_int(ex, "axis", -1), MAX(ex_rank(ex, x), 1));

	output_top(ex, is_scalar(x) ? ex_vector(ex, INTS(1)) : ex_sizes(ex, x, axis, axis + 1),
		   ex_attr_int(ex, "descending", false));
}

static void expand_unique(struct expander *ex)
{
	static const char *const slots[] = { "Out", "Indices", "Index", "Counts" };
	struct value *x = ex_input(ex, "X");
	struct ints axes = ex_attr_ints(ex, "axis");
	bool is_sorted = ex_is_pir(ex) || ex_attr_int(ex, "is_sorted", false);
	enum dtype dtype = ex_attr_dtype(ex, "dtype", DTYPE_INT64), given = ex_dtype(ex, x);
	/* ONNX Runtime has no kernel for int32. */
	struct value *wide = given == DTYPE_INT32 ? ex_cast(ex, x, DTYPE_INT64) : x;
	struct value **found =
		ex_node_with(ex, OP_UNIQUE, VALUES(axes.count ? wide : ex_flattened(ex, wide)),
			     ATTRS(ex_int_attr(ex, "axis", axes.count ? axes.at[0] : 0),
				   ex_int_attr(ex, "sorted", is_sorted)),
			     G_N_ELEMENTS(slots));

	for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
		ex_output(ex, slots[i], ex_cast(ex, found[i], i ? dtype : given));
}

/* Counts the members that each value does not come before. An infinity or a NaN comes last. */
static void expand_searchsorted(struct expander *ex)
{
	struct value *sorted = ex_input(ex, "SortedSequence"), *values = ex_input(ex, "Values");
	enum dtype dtype = ex_dtype(ex, values);

	if (ex_dtype(ex, sorted) != dtype)
		dtype = DTYPE_FLOAT64;
	if (ex_rank(ex, sorted) > 1)
		sorted = ex_unsqueeze(ex, sorted, INTS(-2));
	values = ex_unsqueeze(ex, ex_cast(ex, values, dtype), INTS(-1));
	struct value *is_before =
		EX(ex, ex_attr_int(ex, "right", false) ? OP_LESS : OP_LESS_OR_EQUAL, values,
		   ex_cast(ex, sorted, dtype));

	if (dtype_is_float(dtype))
		is_before = EX(ex, OP_AND, is_before,
			       nn_with(ex, OP_LESS, EX(ex, OP_ABS, values), INFINITY));
	struct value *passed =
		ex_cast(ex, EX(ex, OP_NOT, is_before),
			ex_attr_int(ex, "out_int32", false) ? DTYPE_INT32 : DTYPE_INT64);

	ex_output(ex, "Out",
		  nn_reduce(ex, OP_REDUCE_SUM, passed, INTS(ex_rank(ex, passed) - 1), false));
}

#define DESC_REDUCTION(name, expand, onnx)                                                         \
	DESC_OP(name, expand, FAMILY_POOL, "X AxisTensor? AxisTensorList?*", "Out",                \
		"AxisTensor AxisTensorList", .op = (onnx))
#define PIR_REDUCTION(name, expand, onnx)                                                          \
	PIR_OP(name, expand, FAMILY_POOL, "X Axis?*", "Out", "Axis", .op = (onnx))

const struct op_definition paddle_reductions[] = {
	DESC_REDUCTION("reduce_sum", expand_sum, OP_REDUCE_SUM),
	DESC_REDUCTION("reduce_mean", expand_mean, OP_REDUCE_MEAN),
	DESC_REDUCTION("reduce_max", expand_reduce, OP_REDUCE_MAX),
	DESC_REDUCTION("reduce_min", expand_reduce, OP_REDUCE_MIN),
	DESC_REDUCTION("reduce_amax", expand_reduce, OP_REDUCE_MAX),
	DESC_REDUCTION("reduce_amin", expand_reduce, OP_REDUCE_MIN),
	DESC_REDUCTION("reduce_prod", expand_reduce, OP_REDUCE_PROD),
	DESC_REDUCTION("reduce_any", expand_reduce_truth, OP_REDUCE_MAX),
	DESC_REDUCTION("reduce_all", expand_reduce_truth, OP_REDUCE_MIN),
	DESC_OP("mean", expand_mean_of_all, FAMILY_POOL, "X", "Out"),
	PIR_OP("mean_all", expand_mean_of_all, FAMILY_POOL, "X", "Out"),
	PIR_REDUCTION("sum", expand_sum, OP_REDUCE_SUM),
	PIR_REDUCTION("mean", expand_mean, OP_REDUCE_MEAN),
	PIR_REDUCTION("max", expand_reduce, OP_REDUCE_MAX),
	PIR_REDUCTION("min", expand_reduce, OP_REDUCE_MIN),
	PIR_REDUCTION("prod", expand_reduce, OP_REDUCE_PROD),
	PIR_OP("amax", expand_reduce, FAMILY_POOL, "X", "Out", .op = OP_REDUCE_MAX),
	PIR_OP("amin", expand_reduce, FAMILY_POOL, "X", "Out", .op = OP_REDUCE_MIN),
	PIR_OP("any", expand_reduce_truth, FAMILY_POOL, "X", "Out", .op = OP_REDUCE_MAX),
	PIR_OP("all", expand_reduce_truth, FAMILY_POOL, "X", "Out", .op = OP_REDUCE_MIN),
	PADDLE_OP("logsumexp", expand_reduce, FAMILY_POOL, "X", "Out", .op = OP_REDUCE_LOG_SUM_EXP),

	DESC_OP("cumsum", expand_cumsum, FAMILY_ARITHMETIC, "X", "Out"),
	PIR_OP("cumsum", expand_cumsum, FAMILY_ARITHMETIC, "X Axis", "Out"),
	PADDLE_OP("cumprod", expand_cumprod, FAMILY_ARITHMETIC, "X", "Out"),
	DESC_OP("arg_max", expand_arg_extreme, FAMILY_POOL, "X", "Out", .op = OP_ARG_MAX),
	DESC_OP("arg_min", expand_arg_extreme, FAMILY_POOL, "X", "Out", .op = OP_ARG_MIN),
	PIR_OP("argmax", expand_arg_extreme, FAMILY_POOL, "X Axis", "Out", "Axis",
	       .op = OP_ARG_MAX),
	PIR_OP("argmin", expand_arg_extreme, FAMILY_POOL, "X Axis", "Out", "Axis",
	       .op = OP_ARG_MIN),
	DESC_OP("top_k", expand_top_k, FAMILY_MOVEMENT, "X K?", "Out Indices", "K"),
	DESC_OP("top_k_v2", expand_top_k, FAMILY_MOVEMENT, "X K?", "Out Indices", "K"),
	PIR_OP("topk", expand_top_k, FAMILY_MOVEMENT, "X K", "Out Indices", "K"),
	PADDLE_OP("kthvalue", expand_kth_value, FAMILY_MOVEMENT, "X", "Out Indices"),
	PADDLE_OP("argsort", expand_argsort, FAMILY_MOVEMENT, "X", "Out Indices"),
	PADDLE_OP("searchsorted", expand_searchsorted, FAMILY_MOVEMENT, "SortedSequence Values",
		  "Out"),
	PADDLE_OP("unique", expand_unique, FAMILY_MOVEMENT, "X", "Out Indices~ Index~ Counts~",
		  "X"),
	{ 0 },
};
