/* Interpolation, and sampling by a grid. */
#include "ir/expansion/paddle/nn.h"

#include <math.h>

/* One for each axis after the channels; NULL if the node has none. */
static struct value *given_scales(struct expander *ex, int count)
{
	struct value *given = ex_input(ex, "Scale");
	struct reals listed = ex_attr_reals(ex, "scale");
	float *scales = ex_alloc(ex, count * sizeof(float));

	if (given)
		return EX(ex, OP_EXPAND, ex_cast(ex, given, DTYPE_FLOAT32),
			  ex_vector(ex, INTS(count)));
	if (!listed.count || !(listed.at[0] > 0))
		return NULL;
	for (int i = 0; i < count; i++)
		scales[i] = (float)dtype_round(DTYPE_FLOAT32, listed.at[MIN(i, listed.count - 1)]);
	return ex_tensor(ex, DTYPE_FLOAT32, INTS(count), scales);
}

static struct value *listed_sizes(struct expander *ex, int count)
{
	struct ints all = INTS(ex_attr_int(ex, "out_d", 0), ex_attr_int(ex, "out_h", 0),
			       ex_attr_int(ex, "out_w", 0));
	struct ints sizes = { count, all.at + all.count - count };

	for (int i = 0; i < count; i++)
		if (sizes.at[i] < 1)
			ex_fail(ex, "it has neither a size nor a scale");
	return ex_vector(ex, sizes);
}

/* NaN where it is not known. */
static double scale_at(const struct value *scales, int index)
{
	const struct fact *fact = ex_fact(scales);

	if (!fact_is_constant(fact) || index >= fact->n_contents)
		return NAN;
	return element_to_real(fact->contents[index]);
}

/* Of the axes after the channels. */
struct target {
	int count;
	struct value *sizes;
	struct value *scales; /* NULL where the ratio of the sizes finds the samples */
};

/* The first version of the ops always goes by that ratio. */
static struct target read_target(struct expander *ex, struct value *data, int count,
				 bool follows_scale)
{
	struct value *sizes = ex_vector_argument(ex, "SizeTensor|OutSize", NULL);
	struct value *scales = ex_input(ex, "SizeTensor") ? NULL : given_scales(ex, count);
	bool are_whole = true;

	nn_refuse(ex, sizes && scales && follows_scale, "both a size and a scale");
	if (sizes || !scales)
		return (struct target){ count, sizes ? sizes : listed_sizes(ex, count) };
	for (int i = 0; i < count; i++)
		are_whole &= scale_at(scales, i) == floor(scale_at(scales, i));
	sizes = ex_cast(ex, ex_sizes(ex, data, 2, count + 2), DTYPE_FLOAT32);
	sizes = ex_cast(ex, EX(ex, OP_MUL, sizes, scales), DTYPE_INT64);
	return (struct target){ count, sizes, follows_scale || are_whole ? scales : NULL };
}

static const char *coordinates(struct expander *ex, const char *mode)
{
	if (ex_attr_int(ex, "align_corners", 1))
		return "align_corners";
	if (!strcmp(mode, "nearest") ||
	    (!strcmp(mode, "linear") && ex_attr_int(ex, "align_mode", 1)))
		return "asymmetric";
	return "pytorch_half_pixel";
}

static struct value *resize(struct expander *ex, struct value *data, struct target target,
			    const char *mode)
{
	struct value *kept = target.scales
				     ? ex_tensor(ex, DTYPE_FLOAT32, INTS(2), (float[]){ 1, 1 })
				     : ex_sizes(ex, data, 0, 2);
	struct value *all = ex_folded(
		ex, ex_concat(ex, VALUES(kept, target.scales ? target.scales : target.sizes), 0));

	return ex_node(
		ex, OP_RESIZE,
		VALUES(data, NULL, target.scales ? all : NULL, target.scales ? NULL : all),
		ATTRS(ex_text_attr(ex, "mode", mode),
		      ex_text_attr(ex, "coordinate_transformation_mode", coordinates(ex, mode)),
		      ex_text_attr(ex, "nearest_mode", "floor")));
}

/*
 * Paddle multiplies by a rounded step where ONNX divides by the scale, so the two may take
 * neighbouring samples. They agree if the step is exact, or is a whole scale's and rounded up.
 */
static bool finds_same_samples(struct expander *ex, struct value *data, struct target target,
			       int index)
{
	dim_t ratio = dim_exact_div(known_size(resize(ex, data, target, "nearest"), index + 2),
				    known_size(data, index + 2));
	double scale = target.scales         ? scale_at(target.scales, index)
		       : dim_is_const(ratio) ? (double)ratio
					     : NAN;
	double product = dtype_round(DTYPE_FLOAT32, 1 / scale) * scale;

	return product == 1 || (product > 1 && scale == floor(scale));
}

/* Paddle copies an image that keeps all its sizes, whatever the scales. */
static struct value *scaled_step(struct expander *ex, struct value *data, struct target target,
				 int index)
{
	struct value *step = EX(ex, OP_RECIPROCAL, ex_element(ex, target.scales, index));
	struct value *growth =
		EX(ex, OP_SUB, target.sizes, ex_sizes(ex, data, 2, target.count + 2));
	struct value *change = nn_reduce(ex, OP_REDUCE_L1, growth, INTS(0), false);

	return EX(ex, OP_WHERE, nn_with(ex, OP_EQUAL, change, 0), nn_number(ex, step, 1), step);
}

static struct value *nearest_places(struct expander *ex, struct value *data, struct target target,
				    int index)
{
	bool aligns = ex_attr_int(ex, "align_corners", 1);
	struct value *before = nn_size(ex, data, index + 2),
		     *after = ex_element(ex, target.sizes, index);
	struct value *span = ex_cast(ex, nn_with(ex, OP_SUB, before, aligns), DTYPE_FLOAT32);
	struct value *steps = ex_cast(ex, nn_with(ex, OP_SUB, after, aligns), DTYPE_FLOAT32);
	struct value *step = target.scales && !aligns
				     ? scaled_step(ex, data, target, index)
				     : EX(ex, OP_DIV, span, nn_with(ex, OP_MAX, steps, 1));
	struct value *places =
		EX(ex, OP_MUL, ex_cast(ex, ex_count_to(ex, after), DTYPE_FLOAT32), step);

	places = ex_cast(ex, nn_with(ex, OP_ADD, places, aligns ? 0.5 : 0), DTYPE_INT64);
	return EX(ex, OP_MIN, places, nn_with(ex, OP_SUB, before, 1));
}

static struct value *take_nearest(struct expander *ex, struct value *data, struct target target)
{
	bool is_plain = !ex_attr_int(ex, "align_corners", 1);
	struct value *result = data;

	for (int i = 0; i < target.count; i++)
		is_plain &= finds_same_samples(ex, data, target, i);
	if (is_plain)
		return resize(ex, data, target, "nearest");
	for (int i = 0; i < target.count; i++)
		result = ex_gather(ex, result, nearest_places(ex, data, target, i), i + 2);
	return result;
}

/*
 * Paddle takes a lone sample from half a pixel before the first, where ONNX takes the first. There
 * the cubic weighs the first pixel with 35/32 and the second with -3/32.
 */
static struct value *shift_for_lone_sample(struct expander *ex, struct value *data, int axis,
					   struct value *count)
{
	struct value *last = nn_with(ex, OP_SUB, nn_size(ex, data, axis), 1);
	struct value *place = ex_unsqueeze(ex, nn_with(ex, OP_MIN, last, 1), INTS(0));
	struct value *slope = EX(ex, OP_SUB, data, ex_gather(ex, data, place, axis));

	return EX(ex, OP_WHERE, EX(ex, OP_EQUAL, count, ex_int(ex, DTYPE_INT64, 1)),
		  EX(ex, OP_ADD, data, nn_with(ex, OP_MUL, slope, 3.0 / 32)), data);
}

static struct value *take_cubic(struct expander *ex, struct value *data, struct target target)
{
	struct value *plain = resize(ex, data, target, "cubic");

	if (ex_attr_int(ex, "align_corners", 1))
		return plain;
	for (int i = 0; i < target.count; i++)
		if (!dim_proves_different(known_size(plain, i + 2), 1))
			data = shift_for_lone_sample(ex, data, i + 2,
						     ex_element(ex, target.sizes, i));
	return resize(ex, data, target, "cubic");
}

static void interpolate(struct expander *ex, bool follows_scale)
{
	struct value *data = nn_channels_first(ex, ex_input(ex, "X"));
	int count = ex_rank(ex, data) - 2;

	if (count < 1 || count > 3) {
		ex_fail(ex, "the data has rank %d, not 3, 4 or 5", count + 2);
		return;
	}
	struct target target = read_target(ex, data, count, follows_scale);

	if (nn_says(ex, "interp_method", "nearest"))
		data = take_nearest(ex, data, target);
	else if (nn_says(ex, "interp_method", "bicubic"))
		data = take_cubic(ex, data, target);
	else
		data = resize(ex, data, target, "linear");
	ex_output(ex, "Out", nn_channels_back(ex, data));
}

static void expand_interpolate(struct expander *ex)
{
	interpolate(ex, true);
}

static void expand_old_interpolate(struct expander *ex)
{
	interpolate(ex, false);
}

static void expand_grid_sample(struct expander *ex)
{
	struct value *data = ex_input(ex, "X");

	nn_refuse(ex, ex_rank(ex, data) != 4, "volumes");
	ex_output(ex, "Output",
		  ex_node(ex, OP_GRID_SAMPLE, VALUES(data, ex_input(ex, "Grid")),
			  ATTRS(ex_text_attr(ex, "mode", ex_attr_text(ex, "mode", "bilinear")),
				ex_text_attr(ex, "padding_mode",
					     ex_attr_text(ex, "padding_mode", "zeros")),
				ex_int_attr(ex, "align_corners",
					    ex_attr_int(ex, "align_corners", 1)))));
}

/* From -1 to 1: the corner pixels' centres, or else their outer edges. */
static struct value *grid_line(struct expander *ex, struct value *sizes, int axis, enum dtype dtype)
{
	struct value *count = ex_element(ex, sizes, axis);
	struct value *line = nn_with(ex, OP_MUL, ex_cast(ex, ex_count_to(ex, count), dtype), 2);
	struct value *span = ex_cast(ex, count, dtype);

	if (ex_attr_int(ex, "align_corners", 1))
		span = nn_with(ex, OP_MAX, nn_with(ex, OP_SUB, span, 1), 1);
	else
		line = nn_with(ex, OP_ADD, line, 1);
	return nn_with(ex, OP_SUB, EX(ex, OP_DIV, line, span), 1);
}

static void expand_affine_grid(struct expander *ex)
{
	struct value *theta = ex_input(ex, "Theta");
	struct value *sizes = ex_vector_argument(ex, "OutputShape", "output_shape");
	int64_t count = ex_size(ex, theta, 1);

	if (!sizes || (count != 2 && count != 3)) {
		ex_fail(ex, "it needs an output shape, and matrices of 2 or 3 rows");
		return;
	}
	int rank = (int)count + 2;
	struct value *grid = NULL;

	theta = ex_unsqueeze(ex, theta, ex_counting(ex, 1, rank - 2));
	for (int i = 0; i <= count; i++) {
		struct value *term = nn_pick(ex, theta, -1, i);

		if (i < count)
			term = EX(ex, OP_MUL, term,
				  nn_along(ex,
					   grid_line(ex, sizes, rank - 1 - i, ex_dtype(ex, theta)),
					   rank - 2 - i, rank));
		grid = grid ? EX(ex, OP_ADD, grid, term) : term;
	}
	ex_output(ex, "Output", grid);
}

#define RESIZING "X OutSize? SizeTensor?* Scale?", "Out", .sizing = "OutSize SizeTensor Scale"
#define INTERPOLATION(name)                                                                        \
	DESC_OP(name, expand_old_interpolate, FAMILY_POOL, RESIZING),                              \
		DESC_OP(name "_v2", expand_interpolate, FAMILY_POOL, RESIZING),                    \
		PIR_OP(name, expand_interpolate, FAMILY_POOL, RESIZING)

const struct op_definition paddle_resizing[] = {
	INTERPOLATION("nearest_interp"),
	INTERPOLATION("linear_interp"),
	INTERPOLATION("bilinear_interp"),
	INTERPOLATION("bicubic_interp"),
	INTERPOLATION("trilinear_interp"),
	DESC_OP("grid_sampler", expand_grid_sample, FAMILY_POOL, "X Grid", "Output"),
	PIR_OP("grid_sample", expand_grid_sample, FAMILY_POOL, "X Grid", "Output"),
	PADDLE_OP("affine_grid", expand_affine_grid, FAMILY_POOL, "Theta OutputShape?", "Output",
		  .sizing = "OutputShape"),
	{ 0 },
};
