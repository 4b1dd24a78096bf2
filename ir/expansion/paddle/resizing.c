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

static bool are_whole(const struct value *scales)
{
	bool is_whole = ex_is_known(scales);

	for (int i = 0; is_whole && i < ex_fact(scales)->n_contents; i++) {
		struct element scale = ex_fact(scales)->contents[i];

		is_whole = scale.divisor ? scale.divisor == 1 : scale.real == floor(scale.real);
	}
	return is_whole;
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

/* The first version of the ops finds its samples by the ratio of the sizes, never by the scale. */
static void interpolate(struct expander *ex, bool follows_scale)
{
	const char *method = ex_attr_text(ex, "interp_method", "bilinear");
	const char *mode = !strcmp(method, "nearest")   ? "nearest"
			   : !strcmp(method, "bicubic") ? "cubic"
							: "linear";
	struct value *data = nn_channels_first(ex, ex_input(ex, "X"));
	int count = ex_rank(ex, data) - 2;

	if (count < 1 || count > 3) {
		ex_fail(ex, "the data has rank %d, not 3, 4 or 5", count + 2);
		return;
	}
	struct value *sizes = ex_vector_argument(ex, "SizeTensor|OutSize", NULL);
	struct value *scales = ex_input(ex, "SizeTensor") ? NULL : given_scales(ex, count);

	nn_refuse(ex, sizes && scales && follows_scale, "both a size and a scale");
	if (!sizes && !scales)
		sizes = listed_sizes(ex, count);
	if (!sizes && !follows_scale && !are_whole(scales)) {
		sizes = ex_cast(ex, ex_sizes(ex, data, 2, count + 2), DTYPE_FLOAT32);
		sizes = ex_cast(ex, EX(ex, OP_MUL, sizes, scales), DTYPE_INT64);
	}
	struct value *ones = ex_tensor(ex, DTYPE_FLOAT32, INTS(2), (float[]){ 1, 1 });

	scales = sizes ? NULL : ex_folded(ex, ex_concat(ex, VALUES(ones, scales), 0));
	sizes = sizes ? ex_concat(ex, VALUES(ex_sizes(ex, data, 0, 2), sizes), 0) : NULL;
	data = ex_node(
		ex, OP_RESIZE, VALUES(data, NULL, scales, sizes),
		ATTRS(ex_text_attr(ex, "mode", mode),
		      ex_text_attr(ex, "coordinate_transformation_mode", coordinates(ex, mode)),
		      ex_text_attr(ex, "nearest_mode",
				   ex_attr_int(ex, "align_corners", 1) ? "round_prefer_ceil"
								       : "floor")));
	/* Paddle takes a lone sample from half a pixel before the first, which no mode of ONNX
	 * does. */
	for (int axis = 2; axis < count + 2 && !strcmp(mode, "cubic"); axis++)
		nn_refuse(ex, known_size(data, axis) == 1 && !ex_attr_int(ex, "align_corners", 1),
			  "a size of 1");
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
	struct value *line = nn_with(ex, OP_MUL, ex_cast(ex, nn_count_to(ex, count), dtype), 2);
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
