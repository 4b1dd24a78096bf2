/* Ops that lay the same boxes around each cell of a feature map. */
#include "ir/expansion/paddle/boxes.h"

#include <math.h>

enum {
	MAX_PRIOR_SIZES = 64, /* and ratios */
	MAX_DENSITY = 8,
};

/* 1 comes first, and none comes twice. */
static struct reals distinct_ratios(struct expander *ex, struct reals given)
{
	struct reals ratios = { 1, ex_alloc(ex, sizeof(double) * (2 * given.count + 1)) };

	ratios.at[0] = 1;
	for (int i = 0; i < given.count; i++) {
		bool is_new = true;

		for (int j = 0; j < ratios.count; j++)
			is_new &= fabs(ratios.at[j] - given.at[i]) >= 1e-6;
		if (is_new)
			ratios.at[ratios.count++] = given.at[i];
		if (is_new && ex_attr_int(ex, "flip", 1))
			ratios.at[ratios.count++] = 1 / given.at[i];
	}
	return ratios;
}

/* The width and the height of each prior of a cell. */
static struct reals prior_sizes(struct expander *ex)
{
	struct reals least = ex_attr_reals(ex, "min_sizes"), most = ex_attr_reals(ex, "max_sizes");
	struct reals ratios = ex_attr_reals(ex, "aspect_ratios"), sizes = { 0 };

	if (most.count && most.count != least.count)
		ex_fail(ex, "it has %d min_sizes but %d max_sizes", least.count, most.count);
	nn_refuse(ex, MAX(least.count, ratios.count) > MAX_PRIOR_SIZES, "so many sizes or ratios");
	if (ex_has_failed(ex))
		return sizes;
	ratios = distinct_ratios(ex, ratios);
	sizes.at = ex_alloc(ex, sizeof(double) * 2 * least.count * (ratios.count + 1));
	int before_large = ex_attr_int(ex, "min_max_aspect_ratios_order", 0) ? 0 : ratios.count - 1;

	for (int i = 0; i < least.count; i++) {
		for (int j = 0; j < ratios.count; j++) {
			sizes.at[sizes.count++] = least.at[i] * sqrt(ratios.at[j]);
			sizes.at[sizes.count++] = least.at[i] / sqrt(ratios.at[j]);
			for (int k = 0; k < 2 && most.count && j == before_large; k++)
				sizes.at[sizes.count++] = sqrt(least.at[i] * most.at[i]);
		}
	}
	return sizes;
}

/* An x and a y for each box of a cell. */
static struct value *pairs(struct expander *ex, struct reals numbers)
{
	return nn_reals(ex, ex_dtype(ex, ex_input(ex, "Input")), numbers,
			INTS(numbers.count / 2, 2));
}

static struct value *image_extent(struct expander *ex)
{
	return box_extent(ex, ex_input(ex, "Image"), ex_dtype(ex, ex_input(ex, "Input")));
}

/* How many pixels lie between two cells, along x and y. */
static struct value *cell_steps(struct expander *ex)
{
	struct value *map = ex_input(ex, "Input");
	enum dtype dtype = ex_dtype(ex, map);
	double steps[] = { ex_attr_real(ex, "step_w", 0), ex_attr_real(ex, "step_h", 0) };

	if (steps[0] == 0 || steps[1] == 0)
		return EX(ex, OP_DIV, image_extent(ex), box_extent(ex, map, dtype));
	return nn_reals(ex, dtype, (struct reals){ 2, steps }, INTS(2));
}

/* [H, W, 1, 2], in pixels. */
static struct value *cell_centres(struct expander *ex, struct value *steps)
{
	struct value *cells = nn_with(ex, OP_ADD, box_cells(ex, ex_input(ex, "Input")),
				      ex_attr_real(ex, "offset", 0.5));

	return ex_unsqueeze(ex, EX(ex, OP_MUL, cells, steps), INTS(2));
}

/* As shares of the image. */
static struct box_halves corners_in_image(struct expander *ex, struct value *centres,
					  struct reals sizes)
{
	struct box_halves corners = box_around(ex, centres, pairs(ex, sizes));
	struct value *image = image_extent(ex);

	return (struct box_halves){ EX(ex, OP_DIV, corners.first, image),
				    EX(ex, OP_DIV, corners.second, image) };
}

static void output_priors(struct expander *ex, struct value *boxes)
{
	ex_output(ex, "Boxes|Anchors", boxes);
	ex_output(
		ex, "Variances",
		EX(ex, OP_EXPAND, box_variances(ex, ex_dtype(ex, boxes)), ex_all_sizes(ex, boxes)));
}

static struct value *clipped(struct expander *ex, struct value *boxes)
{
	return ex_attr_int(ex, "clip", 1) ? nn_clip(ex, boxes, 0, 1) : boxes;
}

static void expand_prior_box(struct expander *ex)
{
	struct box_halves corners =
		corners_in_image(ex, cell_centres(ex, cell_steps(ex)), prior_sizes(ex));

	output_priors(ex, clipped(ex, box_join(ex, corners.first, corners.second)));
}

/* Each size comes in a square grid within the cell. All three have an x and a y for each box. */
struct dense_priors {
	struct reals sizes, densities, places;
};

static void add_dense_prior(struct dense_priors *priors, double width, double height, int density,
			    div_t place)
{
	for (int i = 0; i < 2; i++) {
		priors->sizes.at[priors->sizes.count++] = i ? height : width;
		priors->densities.at[priors->densities.count++] = density;
		priors->places.at[priors->places.count++] = (i ? place.quot : place.rem) + 0.5;
	}
}

static struct dense_priors dense_priors(struct expander *ex)
{
	struct reals sizes = ex_attr_reals(ex, "fixed_sizes"),
		     ratios = ex_attr_reals(ex, "fixed_ratios");
	struct ints densities = ex_attr_ints(ex, "densities");

	if (densities.count != sizes.count)
		ex_fail(ex, "it has %d fixed_sizes but %d densities", sizes.count, densities.count);
	nn_refuse(ex, (int64_t)sizes.count * ratios.count > MAX_PRIOR_SIZES,
		  "so many sizes and ratios");
	for (int i = 0; i < densities.count; i++)
		nn_refuse(ex, densities.at[i] < 1 || densities.at[i] > MAX_DENSITY,
			  "such a density");
	if (ex_has_failed(ex))
		return (struct dense_priors){ 0 };
	size_t room = sizeof(double) * 2 * sizes.count * ratios.count * MAX_DENSITY * MAX_DENSITY;
	struct dense_priors priors = { { 0, ex_alloc(ex, room) },
				       { 0, ex_alloc(ex, room) },
				       { 0, ex_alloc(ex, room) } };

	for (int i = 0; i < sizes.count; i++) {
		int density = (int)densities.at[i];

		for (int j = 0; j < ratios.count; j++)
			for (int place = 0; place < density * density; place++)
				add_dense_prior(&priors, sizes.at[i] * sqrt(ratios.at[j]),
						sizes.at[i] / sqrt(ratios.at[j]), density,
						div(place, density));
	}
	return priors;
}

/* Paddle rounds the mean step down to whole pixels, and so the distances within the grid. */
static void expand_density_prior_box(struct expander *ex)
{
	struct dense_priors priors = dense_priors(ex);
	struct value *steps = cell_steps(ex);
	struct value *step = EX(ex, OP_FLOOR, nn_reduce(ex, OP_REDUCE_MEAN, steps, INTS(0), false));
	struct value *distances =
		EX(ex, OP_FLOOR, EX(ex, OP_DIV, step, pairs(ex, priors.densities)));
	struct value *shifts = EX(ex, OP_SUB, EX(ex, OP_MUL, distances, pairs(ex, priors.places)),
				  nn_with(ex, OP_DIV, step, 2));
	struct box_halves corners =
		corners_in_image(ex, EX(ex, OP_ADD, cell_centres(ex, steps), shifts), priors.sizes);
	struct value *boxes = clipped(ex, box_join(ex, EX(ex, OP_RELU, corners.first),
						   nn_with(ex, OP_MIN, corners.second, 1)));

	output_priors(ex,
		      ex_attr_int(ex, "flatten_to_2d", 0) ? ex_merge_axes(ex, boxes, 0, 3) : boxes);
}

/* From the first pixel's centre to the last one's. `stride` has an x and a y. */
static struct reals anchor_spans(struct expander *ex, const double *stride)
{
	struct reals sizes = ex_attr_reals(ex, "anchor_sizes"),
		     ratios = ex_attr_reals(ex, "aspect_ratios");
	struct reals spans = { 0 };

	nn_refuse(ex, MAX(sizes.count, ratios.count) > MAX_PRIOR_SIZES, "so many sizes or ratios");
	if (ex_has_failed(ex))
		return spans;
	spans.at = ex_alloc(ex, sizeof(double) * 2 * sizes.count * ratios.count);
	for (int i = 0; i < ratios.count; i++) {
		double width = round(sqrt(stride[0] * stride[1] / ratios.at[i]));
		double height = round(dtype_round(DTYPE_FLOAT32, width * ratios.at[i]));

		for (int j = 0; j < sizes.count; j++) {
			spans.at[spans.count++] = sizes.at[j] / stride[0] * width - 1;
			spans.at[spans.count++] = sizes.at[j] / stride[1] * height - 1;
		}
	}
	return spans;
}

static void expand_anchor_generator(struct expander *ex)
{
	struct reals stride = ex_attr_reals(ex, "stride");

	if (stride.count != 2) {
		ex_fail(ex, "it needs a stride for the width and one for the height");
		return;
	}
	struct value *centres = nn_with(ex, OP_SUB, cell_centres(ex, pairs(ex, stride)),
					ex_attr_real(ex, "offset", 0.5));
	struct box_halves corners = box_around(ex, centres, pairs(ex, anchor_spans(ex, stride.at)));

	output_priors(ex, box_join(ex, corners.first, corners.second));
}

const struct op_definition paddle_priors[] = {
	PADDLE_OP("prior_box", expand_prior_box, FAMILY_SHAPE, "Input Image", "Boxes Variances",
		  .shape_only = "Input Image"),
	DESC_OP("density_prior_box", expand_density_prior_box, FAMILY_SHAPE, "Input Image",
		"Boxes Variances", .shape_only = "Input Image"),
	DESC_OP("anchor_generator", expand_anchor_generator, FAMILY_SHAPE, "Input",
		"Anchors Variances", .shape_only = "Input"),
	{ 0 },
};
