/* Ops that make a tensor from a shape and a few numbers, and those that read a shape. */
#include "ir/expansion/paddle/operands.h"

#include <float.h>

static void expand_shape64(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_SHAPE, ex_input(ex, "Input")));
}

static void expand_shape(struct expander *ex)
{
	ex_output(ex, "Out", ex_cast(ex, EX(ex, OP_SHAPE, ex_input(ex, "Input")), DTYPE_INT32));
}

static void expand_size(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_SIZE, ex_input(ex, "Input")));
}

static void expand_is_empty(struct expander *ex)
{
	ex_output(ex, "Out",
		  EX(ex, OP_EQUAL, EX(ex, OP_SIZE, ex_input(ex, "X")), ex_int(ex, DTYPE_INT64, 0)));
}

static void expand_increment(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *step = ex_scalar_argument(ex, NULL, "step|value", ex_dtype(ex, x), 1);

	ex_output(ex, "Out", EX(ex, OP_ADD, x, step));
}

static enum dtype wanted_dtype(struct expander *ex)
{
	return ex_attr_dtype(ex, "dtype", DTYPE_FLOAT32);
}

static struct value *wanted_shape(struct expander *ex)
{
	return ex_required_vector(ex, "ShapeTensor|ShapeTensorList|Shape", "shape");
}

/* A ProgramDesc has the number as text too, since its `value` may be only a float32. */
static struct value *filler(struct expander *ex, enum dtype dtype)
{
	const char *text = ex_attr_text(ex, "str_value", "");
	char *end;
	double number = g_ascii_strtod(text, &end);

	if (!*text || ex_input(ex, "ValueTensor"))
		return ex_scalar_argument(ex, "ValueTensor|Value|value", "value", dtype, 0);
	if (end == text)
		ex_fail(ex, "its attribute str_value is no number");
	return ex_real(ex, dtype, number);
}

static void expand_full(struct expander *ex)
{
	ex_output(ex, "Out", ex_filled(ex, wanted_shape(ex), filler(ex, wanted_dtype(ex))));
}

static void expand_full_like(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	enum dtype dtype = ex_attr_dtype(ex, "dtype", DTYPE_UNKNOWN);

	ex_output(ex, "Out",
		  ex_filled(ex, ex_all_sizes(ex, x), filler(ex, dtype ? dtype : ex_dtype(ex, x))));
}

static void expand_full_like_batch(struct expander *ex)
{
	struct value *model = ex_input(ex, "Input");
	struct ints sizes = ex_attr_ints(ex, "shape"), places = ex_counting(ex, 1, sizes.count);
	int from = ex_axis(ex, ex_attr_int(ex, "input_dim_idx", 0), ex_rank(ex, model));
	int to = ex_axis(ex, ex_attr_int(ex, "output_dim_idx", 0), sizes.count);

	if (ex_has_failed(ex))
		return;
	struct value *choices =
		ex_concat(ex, VALUES(ex_sizes(ex, model, from, from + 1), ex_vector(ex, sizes)), 0);

	places.at[to] = 0;
	ex_output(ex, "Out",
		  ex_filled(ex, ex_pick(ex, choices, places), filler(ex, wanted_dtype(ex))));
}

static void expand_full_int_array(struct expander *ex)
{
	struct value *numbers = ex_vector(ex, ex_attr_ints(ex, "value"));

	ex_output(ex, "Out", ex_cast(ex, numbers, ex_attr_dtype(ex, "dtype", DTYPE_INT64)));
}

static void expand_assign_value(struct expander *ex)
{
	ex_output(ex, "Out", ex_listed_tensor(ex, wanted_dtype(ex), ex_attr_ints(ex, "shape")));
}

static void expand_range(struct expander *ex)
{
	enum dtype dtype = ex_attr_dtype(ex, "dtype", ex_dtype(ex, ex_input(ex, "Start")));
	enum dtype counted = dtype_bits(dtype) >= 32 ? dtype : DTYPE_FLOAT32;
	struct value *range =
		EX(ex, OP_RANGE, ex_number_in(ex, "Start", counted),
		   ex_number_in(ex, "End", counted), ex_number_in(ex, "Step", counted));

	ex_output(ex, "Out", ex_cast(ex, range, dtype));
}

/* The second half is counted back from the end, which decides how integers round. */
static void expand_linspace(struct expander *ex)
{
	enum dtype dtype = wanted_dtype(ex);
	struct value *start = ex_cast(ex, ex_number_in(ex, "Start", dtype), DTYPE_FLOAT64);
	struct value *stop = ex_cast(ex, ex_number_in(ex, "Stop", dtype), DTYPE_FLOAT64);
	struct value *count = ex_number_in(ex, "Num", DTYPE_INT64),
		     *one = ex_int(ex, DTYPE_INT64, 1);
	struct value *places = ex_count_to(ex, count);
	struct value *gaps =
		ex_cast(ex, EX(ex, OP_MAX, EX(ex, OP_SUB, count, one), one), DTYPE_FLOAT64);
	struct value *step = EX(ex, OP_DIV, EX(ex, OP_SUB, stop, start), gaps);
	struct value *ahead = ex_cast(ex, places, DTYPE_FLOAT64);
	struct value *half = EX(ex, OP_DIV, count, ex_int(ex, DTYPE_INT64, 2));
	struct value *numbers =
		EX(ex, OP_WHERE, EX(ex, OP_LESS, places, EX(ex, OP_MAX, half, one)),
		   EX(ex, OP_ADD, start, EX(ex, OP_MUL, step, ahead)),
		   EX(ex, OP_SUB, stop, EX(ex, OP_MUL, step, EX(ex, OP_SUB, gaps, ahead))));

	ex_output(ex, "Out", ex_cast(ex, numbers, dtype));
}

static void expand_eye(struct expander *ex)
{
	struct value *rows = ex_scalar_argument(ex, "Rows|num_rows", "num_rows", DTYPE_INT64, 0);
	struct value *columns =
		ex_scalar_argument(ex, "Columns|num_columns", "num_columns", DTYPE_INT64, -1);
	struct value *is_diagonal =
		EX(ex, OP_EQUAL, ex_unsqueeze(ex, ex_count_to(ex, rows), INTS(1)),
		   ex_count_to(ex, ex_replace_negative(ex, columns, rows)));

	ex_output(ex, "Out", ex_cast(ex, is_diagonal, wanted_dtype(ex)));
}

/* A negative length stands for the greatest of those given. */
static void expand_sequence_mask(struct expander *ex)
{
	struct value *lengths = ex_cast(ex, ex_input(ex, "X"), DTYPE_INT64);
	struct value *longest = ex_as_scalar(ex, EX(ex, OP_REDUCE_MAX, lengths), DTYPE_INT64);
	struct value *width = ex_scalar_argument(ex, "MaxLenTensor", "maxlen", DTYPE_INT64, -1);

	if (ex_is_known(width) && ex_known_int(ex, width, "the length") < 0)
		width = longest;
	struct value *mask =
		EX(ex, OP_LESS, ex_count_to(ex, ex_replace_negative(ex, width, longest)),
		   ex_unsqueeze(ex, lengths, INTS(-1)));

	ex_output(ex, "Y", ex_cast(ex, mask, ex_attr_dtype(ex, "out_dtype", DTYPE_INT64)));
}

/* offset + scale * noise, in the type of those two. */
static struct value *scaled_noise(struct expander *ex, enum op op, struct value *offset,
				  struct value *scale)
{
	struct value *blank = ex_filled(ex, wanted_shape(ex), ex_int(ex, ex_dtype(ex, offset), 0));

	return EX(ex, OP_ADD, EX(ex, OP_MUL, EX(ex, op, blank), ex_folded(ex, scale)), offset);
}

static enum dtype noise_dtype(struct expander *ex)
{
	return wanted_dtype(ex) == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
}

static void expand_uniform(struct expander *ex)
{
	struct value *low = ex_scalar_argument(ex, "Min|min", "min", noise_dtype(ex), -1);
	struct value *high = ex_scalar_argument(ex, "Max|max", "max", noise_dtype(ex), 1);
	struct value *noise =
		scaled_noise(ex, OP_RANDOM_UNIFORM_LIKE, low, EX(ex, OP_SUB, high, low));

	if (ex_attr_int(ex, "diag_num", 0))
		ex_give_up(ex, "nndb does not set a diagonal in random numbers");
	ex_output(ex, "Out", ex_cast(ex, noise, wanted_dtype(ex)));
}

static void expand_gaussian(struct expander *ex)
{
	struct value *noise = scaled_noise(ex, OP_RANDOM_NORMAL_LIKE,
					   ex_scalar_argument(ex, NULL, "mean", noise_dtype(ex), 0),
					   ex_scalar_argument(ex, NULL, "std", noise_dtype(ex), 1));

	ex_output(ex, "Out", ex_cast(ex, noise, wanted_dtype(ex)));
}

static void expand_randint(struct expander *ex)
{
	double low = ex_attr_real(ex, "low", 0), high = ex_attr_real(ex, "high", 0);
	struct value *steps =
		scaled_noise(ex, OP_RANDOM_UNIFORM_LIKE, ex_real(ex, DTYPE_FLOAT64, 0),
			     ex_real(ex, DTYPE_FLOAT64, high - low));
	enum dtype dtype = ex_attr_dtype(ex, "dtype", DTYPE_INT64);

	ex_output(ex, "Out", EX(ex, OP_ADD, ex_cast(ex, steps, dtype), ex_real(ex, dtype, low)));
}

static void expand_bernoulli(struct expander *ex)
{
	struct value *odds = ex_input(ex, "X");
	struct value *is_drawn = EX(ex, OP_LESS, EX(ex, OP_RANDOM_UNIFORM_LIKE, odds), odds);

	ex_output(ex, "Out", ex_cast(ex, is_drawn, ex_dtype(ex, odds)));
}

/* Each class draws a waiting time at the rate of its weight, and the soonest are taken. */
static void expand_multinomial(struct expander *ex)
{
	struct value *weights = ex_cast(ex, ex_input(ex, "X"), DTYPE_FLOAT32);
	struct value *count = ex_required_vector(ex, "Samples|num_samples", "num_samples");
	bool replaces = ex_attr_int(ex, "replacement", false);

	if (replaces)
		weights = EX(ex, OP_EXPAND, ex_unsqueeze(ex, weights, INTS(-2)),
			     ex_concat(ex, VALUES(count, ex_vector(ex, INTS(1))), 0));
	struct value *noise = ex_node(
		ex, OP_RANDOM_UNIFORM_LIKE, VALUES(weights),
		ATTRS(ex_real_attr(ex, "low", FLT_MIN), ex_real_attr(ex, "high", 1 - FLT_EPSILON)));
	struct value *speeds = EX(ex, OP_DIV, weights, EX(ex, OP_NEG, EX(ex, OP_LOG, noise)));
	struct value *soonest = ex_node_with(
		ex, OP_TOP_K, VALUES(speeds, replaces ? ex_vector(ex, INTS(1)) : count), NO_ATTRS,
		2)[1];

	ex_output(ex, "Out", replaces ? ex_squeeze(ex, soonest, INTS(-1)) : soonest);
}

#define SHAPED "ShapeTensor? ShapeTensorList?*"
#define SHAPES "ShapeTensor ShapeTensorList"

const struct op_definition paddle_creation[] = {
	PADDLE_OP("shape", expand_shape, FAMILY_SHAPE, "Input", "Out", .shape_only = "Input"),
	PIR_OP("shape64", expand_shape64, FAMILY_SHAPE, "Input", "Out", .shape_only = "Input"),
	DESC_OP("size", expand_size, FAMILY_SHAPE, "Input", "Out", .shape_only = "Input"),
	PIR_OP("numel", expand_size, FAMILY_SHAPE, "Input", "Out", .shape_only = "Input"),
	PADDLE_OP("is_empty", expand_is_empty, FAMILY_SHAPE, "X", "Out", .shape_only = "X"),
	PADDLE_OP("increment", expand_increment, FAMILY_ARITHMETIC, "X", "Out"),

	DESC_OP("fill_constant", expand_full, FAMILY_CONSTANT, "ValueTensor? " SHAPED, "Out",
		SHAPES),
	PIR_OP("full", expand_full, FAMILY_CONSTANT, "", "Out"),
	PIR_OP("full_", expand_full, FAMILY_CONSTANT, "Output", "Out", .shape_only = "Output"),
	PIR_OP("full_with_tensor", expand_full, FAMILY_SHAPE, "Value Shape*", "Out", "Shape"),
	PIR_OP("full_int_array", expand_full_int_array, FAMILY_CONSTANT, "", "Out"),
	DESC_OP("empty", expand_full, FAMILY_SHAPE, SHAPED, "Out", SHAPES),
	PIR_OP("empty", expand_full, FAMILY_SHAPE, "Shape*", "Out", "Shape"),
	DESC_OP("fill_any_like", expand_full_like, FAMILY_SHAPE, "X", "Out", .shape_only = "X"),
	DESC_OP("fill_zeros_like", expand_full_like, FAMILY_SHAPE, "X", "Out", .shape_only = "X"),
	PIR_OP("full_like", expand_full_like, FAMILY_SHAPE, "X Value", "Out", .shape_only = "X"),
	PIR_OP("empty_like", expand_full_like, FAMILY_SHAPE, "X", "Out", .shape_only = "X"),
	DESC_OP("fill_constant_batch_size_like", expand_full_like_batch, FAMILY_SHAPE, "Input",
		"Out", .shape_only = "Input"),
	PIR_OP("full_batch_size_like", expand_full_like_batch, FAMILY_SHAPE, "Input", "Out",
	       .shape_only = "Input"),
	PADDLE_OP("assign_value", expand_assign_value, FAMILY_CONSTANT, "", "Out"),
	PIR_OP("assign_value_", expand_assign_value, FAMILY_CONSTANT, "Output", "Out",
	       .shape_only = "Output"),

	DESC_OP("range", expand_range, FAMILY_SHAPE, "Start End Step", "Out", "Start End Step"),
	PIR_OP("arange", expand_range, FAMILY_SHAPE, "Start End Step", "Out", "Start End Step"),
	PADDLE_OP("linspace", expand_linspace, FAMILY_SHAPE, "Start Stop Num", "Out", "Num"),
	DESC_OP("eye", expand_eye, FAMILY_SHAPE, "", "Out"),
	PIR_OP("eye", expand_eye, FAMILY_SHAPE, "Rows Columns", "Out", "Rows Columns"),
	PADDLE_OP("sequence_mask", expand_sequence_mask, FAMILY_SHAPE, "X MaxLenTensor?", "Y",
		  "X MaxLenTensor"),

	DESC_OP("uniform_random", expand_uniform, FAMILY_OTHER, SHAPED, "Out", SHAPES,
		.random = true),
	PIR_OP("uniform", expand_uniform, FAMILY_OTHER, "Shape* Min Max", "Out", "Shape",
	       .random = true),
	DESC_OP("gaussian_random", expand_gaussian, FAMILY_OTHER, SHAPED, "Out", SHAPES,
		.random = true),
	PIR_OP("gaussian", expand_gaussian, FAMILY_OTHER, "Shape*", "Out", "Shape", .random = true),
	DESC_OP("randint", expand_randint, FAMILY_OTHER, SHAPED, "Out", SHAPES, .random = true),
	PIR_OP("randint", expand_randint, FAMILY_OTHER, "Shape*", "Out", "Shape", .random = true),
	PADDLE_OP("bernoulli", expand_bernoulli, FAMILY_OTHER, "X", "Out", .random = true),
	DESC_OP("multinomial", expand_multinomial, FAMILY_OTHER, "X", "Out", .random = true),
	PIR_OP("multinomial", expand_multinomial, FAMILY_OTHER, "X Samples", "Out", "Samples",
	       .random = true),
	{ 0 },
};
