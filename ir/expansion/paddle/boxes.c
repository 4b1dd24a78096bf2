/* Ops that make boxes, change them, and look at the regions within them. */
#include "ir/expansion/paddle/boxes.h"

#include <math.h>

enum {
	MAX_LEVELS = 64,
};

struct box_halves box_split(struct expander *ex, struct value *boxes)
{
	return (struct box_halves){ nn_slice(ex, boxes, -1, 0, 2), nn_slice(ex, boxes, -1, 2, 4) };
}

struct value *box_join(struct expander *ex, struct value *first, struct value *second)
{
	return ex_concat(ex, VALUES(first, second), -1);
}

struct value *box_size(struct expander *ex, struct value *boxes, double pixel)
{
	struct box_halves corners = box_split(ex, boxes);

	return nn_with(ex, OP_ADD, EX(ex, OP_SUB, corners.second, corners.first), pixel);
}

struct value *box_both(struct expander *ex, struct value *tests)
{
	return EX(ex, OP_AND, nn_pick(ex, tests, -1, 0), nn_pick(ex, tests, -1, 1));
}

struct value *box_area(struct expander *ex, struct value *boxes, double pixel)
{
	struct value *size = box_size(ex, boxes, 0);

	size = EX(ex, OP_WHERE, nn_with(ex, OP_LESS, size, 0), nn_number(ex, size, 0),
		  nn_with(ex, OP_ADD, size, pixel));
	return EX(ex, OP_MUL, nn_pick(ex, size, -1, 0), nn_pick(ex, size, -1, 1));
}

static struct box_halves centre_and_size(struct expander *ex, struct value *boxes, double pixel)
{
	struct value *size = box_size(ex, boxes, pixel);

	return (struct box_halves){
		EX(ex, OP_ADD, box_split(ex, boxes).first, nn_with(ex, OP_DIV, size, 2)), size
	};
}

struct box_halves box_around(struct expander *ex, struct value *centre, struct value *size)
{
	struct value *half = nn_with(ex, OP_DIV, size, 2);

	return (struct box_halves){ EX(ex, OP_SUB, centre, half), EX(ex, OP_ADD, centre, half) };
}

struct value *box_decode(struct expander *ex, struct value *boxes, struct box_halves change,
			 double pixel)
{
	struct box_halves old = centre_and_size(ex, boxes, pixel);
	struct box_halves corners =
		box_around(ex, EX(ex, OP_ADD, EX(ex, OP_MUL, change.first, old.second), old.first),
			   EX(ex, OP_MUL, EX(ex, OP_EXP, change.second), old.second));

	return box_join(ex, corners.first, nn_with(ex, OP_SUB, corners.second, pixel));
}

struct value *box_tally(struct expander *ex, struct value *flags)
{
	return nn_reduce(ex, OP_REDUCE_SUM, ex_cast(ex, flags, DTYPE_INT32),
			 INTS(ex_rank(ex, flags) - 1), false);
}

struct value *box_images(struct expander *ex, struct value *rows)
{
	struct value *counts = ex_input(ex, "RoisNum");
	struct value *places = ex_count_to(ex, nn_size(ex, rows, 0));

	nn_refuse(ex, !counts, "sequence offsets in place of RoisNum");
	struct value *ends =
		EX(ex, OP_CUM_SUM, ex_cast(ex, counts, DTYPE_INT64), ex_int(ex, DTYPE_INT64, 0));
	struct value *is_past =
		EX(ex, OP_GREATER_OR_EQUAL, ex_unsqueeze(ex, places, INTS(1)), ends);

	return ex_cast(ex, box_tally(ex, is_past), DTYPE_INT64);
}

struct value *box_membership(struct expander *ex, struct value *images, struct value *count)
{
	return EX(ex, OP_EQUAL, ex_unsqueeze(ex, ex_count_to(ex, count), INTS(1)), images);
}

struct value *box_keep(struct expander *ex, struct value *rows, struct value *flags)
{
	return ex_node(ex, OP_COMPRESS, VALUES(rows, flags), ATTRS(ex_int_attr(ex, "axis", 0)));
}

struct value *box_extent(struct expander *ex, struct value *images, enum dtype dtype)
{
	return ex_cast(ex, EX(ex, OP_GATHER, ex_all_sizes(ex, images), ex_vector(ex, INTS(3, 2))),
		       dtype);
}

struct value *box_cells(struct expander *ex, struct value *map)
{
	struct value *shape = ex_sizes(ex, map, 2, 4);
	struct value *columns = ex_count_to(ex, nn_size(ex, map, 3));
	struct value *rows = ex_unsqueeze(ex, ex_count_to(ex, nn_size(ex, map, 2)), INTS(1));

	columns = ex_unsqueeze(ex, EX(ex, OP_EXPAND, columns, shape), INTS(2));
	rows = ex_unsqueeze(ex, EX(ex, OP_EXPAND, rows, shape), INTS(2));
	return ex_cast(ex, box_join(ex, columns, rows), ex_dtype(ex, map));
}

/* From [N, anchors * depth, H, W] to [N, anchors, H, W, depth]. */
static struct value *by_anchor(struct expander *ex, struct value *map, int anchors, int64_t depth)
{
	map = nn_reshape(ex, ex_transpose(ex, map, INTS(0, 2, 3, 1)),
			 INTS(0, 0, 0, anchors, depth));
	return ex_transpose(ex, map, INTS(0, 3, 1, 2, 4));
}

static struct value *yolo_corners(struct expander *ex, struct value *map, struct value *fields,
				  struct reals anchors)
{
	enum dtype dtype = ex_dtype(ex, map);
	struct value *image = ex_gather(ex, ex_input(ex, "ImgSize"), ex_vector(ex, INTS(1, 0)), 1);
	struct value *cells = box_extent(ex, map, dtype);
	struct box_halves raw = box_split(ex, fields);
	double stretch = ex_attr_real(ex, "scale_x_y", 1);
	struct value *centre = nn_with(ex, OP_MUL, EX(ex, OP_SIGMOID, raw.first), stretch);
	struct value *size = EX(ex, OP_MUL, EX(ex, OP_EXP, raw.second),
				nn_reals(ex, dtype, anchors, INTS(anchors.count / 2, 1, 1, 2)));

	image = ex_unsqueeze(ex, ex_cast(ex, image, dtype), INTS(1, 2, 3));
	centre = nn_with(ex, OP_SUB, EX(ex, OP_ADD, box_cells(ex, map), centre), (stretch - 1) / 2);
	centre = EX(ex, OP_DIV, EX(ex, OP_MUL, centre, image), cells);
	size = EX(ex, OP_DIV, EX(ex, OP_MUL, size, image),
		  nn_with(ex, OP_MUL, cells, ex_attr_real(ex, "downsample_ratio", 32)));
	struct box_halves corners = box_around(ex, centre, size);

	if (!ex_attr_int(ex, "clip_bbox", 1))
		return box_join(ex, corners.first, corners.second);
	return box_join(ex, EX(ex, OP_RELU, corners.first),
			EX(ex, OP_MIN, corners.second, nn_with(ex, OP_SUB, image, 1)));
}

static void give_unless(struct expander *ex, const char *slot, struct value *value,
			struct value *is_dropped, int64_t depth)
{
	value = EX(ex, OP_WHERE, is_dropped, nn_number(ex, value, 0), value);
	ex_output(ex, slot, nn_reshape(ex, value, INTS(0, -1, depth)));
}

static void expand_yolo_box(struct expander *ex)
{
	struct value *map = ex_input(ex, "X");
	struct reals anchors = ex_attr_reals(ex, "anchors");
	int count = anchors.count / 2;
	int64_t classes = ex_attr_int(ex, "class_num", 1);
	bool has_overlaps = ex_attr_int(ex, "iou_aware", 0);

	if (!count || anchors.count % 2 || classes < 1 || classes > INT32_MAX) {
		ex_fail(ex, "it needs classes, and a width and a height for each anchor");
		return;
	}
	struct value *fields =
		by_anchor(ex, has_overlaps ? nn_slice(ex, map, 1, count, INT64_MAX) : map, count,
			  classes + 5);
	struct value *confidence = EX(ex, OP_SIGMOID, nn_slice(ex, fields, -1, 4, 5));
	struct value *scores = EX(ex, OP_SIGMOID, nn_slice(ex, fields, -1, 5, classes + 5));

	if (has_overlaps) {
		double share = ex_attr_real(ex, "iou_aware_factor", 0.5);
		struct value *overlap = by_anchor(ex, nn_slice(ex, map, 1, 0, count), count, 1);

		confidence = EX(ex, OP_MUL, nn_with(ex, OP_POW, confidence, 1 - share),
				nn_with(ex, OP_POW, EX(ex, OP_SIGMOID, overlap), share));
	}
	struct value *is_dropped =
		nn_with(ex, OP_LESS, confidence, ex_attr_real(ex, "conf_thresh", 0.01));

	give_unless(ex, "Boxes", yolo_corners(ex, map, fields, anchors), is_dropped, 4);
	give_unless(ex, "Scores", EX(ex, OP_MUL, confidence, scores), is_dropped, classes);
}

struct value *box_variances(struct expander *ex, enum dtype dtype)
{
	struct reals listed = ex_attr_reals(ex, "variances|variance");

	if (listed.count && listed.count != 4)
		ex_fail(ex, "it has %d variances but needs 4", listed.count);
	return listed.count ? nn_reals(ex, dtype, listed, INTS(listed.count))
			    : ex_real(ex, dtype, 1);
}

/* The centre of a target, unlike that of a prior, is found without the extra pixel. */
static struct value *encode(struct expander *ex, struct value *priors, struct value *targets,
			    double pixel)
{
	struct box_halves prior = centre_and_size(ex, priors, pixel);
	struct value *shift = EX(ex, OP_SUB, centre_and_size(ex, targets, 0).first, prior.first);
	struct value *growth = EX(ex, OP_DIV, box_size(ex, targets, pixel), prior.second);

	return box_join(ex, EX(ex, OP_DIV, shift, prior.second),
			EX(ex, OP_LOG, EX(ex, OP_ABS, growth)));
}

static void expand_box_coder(struct expander *ex)
{
	struct value *priors = ex_input(ex, "PriorBox"), *targets = ex_input(ex, "TargetBox");
	struct value *variances = ex_input(ex, "PriorBoxVar"), *result;
	double pixel = !ex_attr_int(ex, "box_normalized", 1);
	bool decodes = nn_says(ex, "code_type", "decode_center_size");
	struct ints added = ex_counting(ex, 1, decodes && ex_attr_int(ex, "axis", 0));

	variances = variances ? ex_unsqueeze(ex, variances, added)
			      : box_variances(ex, ex_dtype(ex, targets));
	if (ex_rank(ex, targets) != 2 + decodes)
		ex_fail(ex, "its targets need rank %d", 2 + decodes);
	if (decodes)
		result = box_decode(ex, ex_unsqueeze(ex, priors, added),
				    box_split(ex, EX(ex, OP_MUL, targets, variances)), pixel);
	else
		result = EX(ex, OP_DIV,
			    encode(ex, priors, ex_unsqueeze(ex, targets, INTS(1)), pixel),
			    variances);
	ex_output(ex, "OutputBox", result);
}

/* ImInfo has the height and the width of a scaled image, and the scale. */
static void expand_box_clip(struct expander *ex)
{
	struct value *info = ex_input(ex, "ImInfo");

	nn_refuse(ex, dim_proves_different(known_size(info, 0), 1),
		  "sequence offsets for several images");
	info = nn_reshape(ex, info, INTS(3));
	struct value *extent =
		EX(ex, OP_DIV, ex_pick(ex, info, INTS(1, 0, 1, 0)), ex_element(ex, info, 2));
	struct value *last = nn_with(ex, OP_SUB, nn_round_away(ex, extent), 1);

	ex_output(ex, "Output", EX(ex, OP_RELU, EX(ex, OP_MIN, ex_input(ex, "Input"), last)));
}

static struct value *images_of_regions(struct expander *ex)
{
	struct value *regions = ex_input(ex, "ROIs");
	struct dims shape = ex_fact(ex_input(ex, "X"))->shape;

	if (shape.count > 0 && shape.at[0] == 1)
		return EX(ex, OP_EXPAND, ex_int(ex, DTYPE_INT64, 0), ex_sizes(ex, regions, 0, 1));
	return box_images(ex, regions);
}

static void expand_roi_align(struct expander *ex)
{
	const char *mode = ex_attr_int(ex, "aligned", 0) ? "half_pixel" : "output_half_pixel";
	int64_t samples = ex_attr_int(ex, "sampling_ratio", -1);

	ex_output(
		ex, "Out",
		ex_node(ex, OP_ROI_ALIGN,
			VALUES(ex_input(ex, "X"), ex_input(ex, "ROIs"), images_of_regions(ex)),
			ATTRS(ex_int_attr(ex, "output_height", ex_attr_int(ex, "pooled_height", 1)),
			      ex_int_attr(ex, "output_width", ex_attr_int(ex, "pooled_width", 1)),
			      ex_int_attr(ex, "sampling_ratio", MAX(samples, 0)),
			      ex_real_attr(ex, "spatial_scale",
					   ex_attr_real(ex, "spatial_scale", 1)),
			      ex_text_attr(ex, "coordinate_transformation_mode", mode))));
}

static void expand_roi_pool(struct expander *ex)
{
	struct value *regions = ex_input(ex, "ROIs");
	struct value *images = ex_cast(ex, images_of_regions(ex), ex_dtype(ex, regions));
	struct ints size =
		INTS(ex_attr_int(ex, "pooled_height", 1), ex_attr_int(ex, "pooled_width", 1));

	regions = box_join(ex, ex_unsqueeze(ex, images, INTS(1)), regions);
	ex_output(ex, "Out",
		  ex_node(ex, OP_MAX_ROI_POOL, VALUES(ex_input(ex, "X"), regions),
			  ATTRS(ex_ints_attr(ex, "pooled_shape", size),
				ex_real_attr(ex, "spatial_scale",
					     ex_attr_real(ex, "spatial_scale", 1)))));
}

/* Each doubling of a box's side takes it a level up the pyramid. */
static struct value *pyramid_levels(struct expander *ex, struct value *boxes, int count)
{
	struct value *side =
		EX(ex, OP_SQRT, box_area(ex, boxes, !!ex_attr_int(ex, "pixel_offset", 1)));
	struct value *ratio = nn_with(ex, OP_DIV, side, ex_attr_real(ex, "refer_scale", 1));
	double first = ex_attr_real(ex, "min_level", 0) - ex_attr_real(ex, "refer_level", 0);
	struct reals bounds = { count - 1, ex_alloc(ex, sizeof(double) * count) };

	for (int i = 0; i < bounds.count; i++)
		bounds.at[i] = pow(2, first + i + 1);
	ratio = ex_unsqueeze(ex, nn_with(ex, OP_ADD, ratio, 1e-6), INTS(1));
	return box_tally(ex, EX(ex, OP_GREATER_OR_EQUAL, ratio,
				nn_reals(ex, ex_dtype(ex, ratio), bounds, INTS(bounds.count))));
}

static void expand_distribute_proposals(struct expander *ex)
{
	struct value *boxes = ex_input(ex, "FpnRois"), *counts = ex_input(ex, "RoisNum");
	int count = ex_output_count(ex, "MultiFpnRois");

	if (!count ||
	    count != ex_attr_real(ex, "max_level", 0) - ex_attr_real(ex, "min_level", 0) + 1) {
		ex_fail(ex, "it needs an output for each level");
		return;
	}
	struct value *levels = pyramid_levels(ex, boxes, count);
	struct value *members =
		counts ? box_membership(ex, box_images(ex, boxes), nn_size(ex, counts, 0)) : NULL;

	if (count > MAX_LEVELS)
		ex_give_up(ex, "it has more levels than the limit of %d", MAX_LEVELS);
	for (int i = 0; i < count && !ex_has_failed(ex); i++) {
		struct value *is_here = nn_with(ex, OP_EQUAL, levels, i);

		ex_output_at(ex, "MultiFpnRois", i, box_keep(ex, boxes, is_here));
		if (members)
			ex_output_at(ex, "MultiLevelRoIsNum", i,
				     box_tally(ex, EX(ex, OP_AND, members, is_here)));
	}
	struct value *order = nn_best(ex, EX(ex, OP_NEG, levels), NULL)[1];
	struct value *places =
		EX(ex, OP_SCATTER_ELEMENTS, order, order, ex_count_to(ex, nn_size(ex, order, 0)));

	ex_output(ex, "RestoreIndex", ex_unsqueeze(ex, ex_cast(ex, places, DTYPE_INT32), INTS(1)));
}

const struct op_definition paddle_boxes[] = {
	PADDLE_OP("yolo_box", expand_yolo_box, FAMILY_OTHER, "X ImgSize", "Boxes Scores"),
	PADDLE_OP("box_coder", expand_box_coder, FAMILY_OTHER, "PriorBox PriorBoxVar? TargetBox",
		  "OutputBox"),
	DESC_OP("box_clip", expand_box_clip, FAMILY_OTHER, "Input ImInfo", "Output"),
	PADDLE_OP("roi_align", expand_roi_align, FAMILY_POOL, "X ROIs RoisNum?", "Out"),
	PADDLE_OP("roi_pool", expand_roi_pool, FAMILY_POOL, "X ROIs RoisNum?", "Out Argmax~"),
	PADDLE_OP("distribute_fpn_proposals", expand_distribute_proposals, FAMILY_OTHER,
		  "FpnRois RoisNum?", "MultiFpnRois* MultiLevelRoIsNum*~ RestoreIndex",
		  .sizing = "FpnRois"),
	{ 0 },
};
