/* Non-maximum suppression. A box is put out of the running by a score of minus infinity. */
#include "ir/expansion/paddle/boxes.h"

#include <math.h>

/* A vector or a matrix with a row for each box that was found. */
struct found {
	struct value *images, *labels, *scores, *boxes;
	struct value *places; /* among the boxes of all images */
};

static struct value *only_where(struct expander *ex, struct value *flags, struct value *scores)
{
	return EX(ex, OP_WHERE, flags, scores, nn_number(ex, scores, -INFINITY));
}

static struct value *is_running(struct expander *ex, struct value *scores)
{
	return nn_with(ex, OP_GREATER, scores, -INFINITY);
}

/* NULL where the attribute sets no limit. */
static struct value *limit_of(struct expander *ex, const char *attr, int64_t least)
{
	int64_t limit = ex_attr_int(ex, attr, -1);

	return limit < least ? NULL : ex_int(ex, DTYPE_INT64, limit);
}

static struct value *only_best(struct expander *ex, struct value *scores, struct value *limit)
{
	if (!limit)
		return scores;
	struct value **best = nn_best(ex, scores, limit);

	return ex_node(ex, OP_SCATTER_ELEMENTS,
		       VALUES(nn_filled(ex, scores, -INFINITY), best[1], best[0]),
		       ATTRS(ex_int_attr(ex, "axis", -1)));
}

/* Of scores [images, classes, boxes]. */
static struct value *without_background(struct expander *ex, struct value *scores)
{
	int64_t label = ex_attr_int(ex, "background_label", 0);
	struct value *labels = ex_unsqueeze(ex, ex_count_to(ex, nn_size(ex, scores, 1)), INTS(1));

	if (label < 0)
		return scores;
	return only_where(ex, EX(ex, OP_NOT, nn_with(ex, OP_EQUAL, labels, (double)label)), scores);
}

static void demand_corners(struct expander *ex, struct value *boxes)
{
	nn_refuse(ex, ex_size(ex, boxes, -1) != 4, "polygons");
}

struct rules {
	double pixel, most_overlap, least_score;
	struct value *limit; /* for each class; may be NULL */
};

/* Gives rows of an image, a class and a box. In Paddle a box that is inside out overlaps none. */
static struct value *suppress(struct expander *ex, struct value *boxes, struct value *scores,
			      struct rules rules)
{
	struct box_halves corners = box_split(ex, boxes);
	struct value *far = EX(ex, OP_WHERE, EX(ex, OP_LESS, corners.second, corners.first),
			       corners.first, nn_with(ex, OP_ADD, corners.second, rules.pixel));
	struct value *limit = rules.limit ? rules.limit : nn_size(ex, boxes, 1);
	struct value *overlap = ex_real(ex, DTYPE_FLOAT32, MIN(rules.most_overlap, 1));

	nn_refuse(ex, ex_attr_real(ex, "nms_eta|eta", 1) < 1 && rules.most_overlap > 0.5,
		  "a threshold that adapts");
	return EX(ex, OP_NON_MAX_SUPPRESSION,
		  ex_cast(ex, box_join(ex, corners.first, far), DTYPE_FLOAT32),
		  ex_cast(ex, scores, DTYPE_FLOAT32), ex_unsqueeze(ex, limit, INTS(0)),
		  ex_unsqueeze(ex, overlap, INTS(0)),
		  ex_unsqueeze(ex, ex_real(ex, DTYPE_FLOAT32, rules.least_score), INTS(0)));
}

static struct value *flat_places(struct expander *ex, struct value *outer, struct value *size,
				 struct value *inner)
{
	return EX(ex, OP_ADD, EX(ex, OP_MUL, outer, size), inner);
}

static struct value *take_flat(struct expander *ex, struct value *all, struct ints shape,
			       struct value *places)
{
	return EX(ex, OP_GATHER, nn_reshape(ex, all, shape), places);
}

static struct value *as_column(struct expander *ex, struct value *vector)
{
	return ex_unsqueeze(ex, vector, INTS(1));
}

/* The first version of the op gives [[-1]] when it finds nothing. */
static struct value *or_placeholder(struct expander *ex, struct value *table)
{
	struct value *count = ex_sizes(ex, table, 0, 1);
	struct value *width =
		nn_with(ex, OP_ADD, nn_with(ex, OP_MUL, nn_with(ex, OP_MIN, count, 1), 5), 1);
	struct value *filler =
		nn_reals(ex, ex_dtype(ex, table),
			 (struct reals){ 6, (double[]){ -1, -1, -1, -1, -1, -1 } }, INTS(1, 6));

	return EX(ex, OP_SLICE, ex_concat(ex, VALUES(table, filler), 0), ex_vector(ex, INTS(0, 0)),
		  ex_concat(ex, VALUES(nn_with(ex, OP_MAX, count, 1), width), 0));
}

static void give_found(struct expander *ex, struct found found, struct value *image_count)
{
	struct value *labels = ex_cast(ex, found.labels, ex_dtype(ex, found.scores));
	struct value *table = ex_concat(
		ex, VALUES(as_column(ex, labels), as_column(ex, found.scores), found.boxes), 1);
	bool is_first_version = !strcmp(ex_source(ex)->type->name, "multiclass_nms");

	ex_output(ex, "Out", is_first_version ? or_placeholder(ex, table) : table);
	ex_output(ex, "Index", as_column(ex, ex_cast(ex, found.places, DTYPE_INT32)));
	ex_output(ex, "NmsRoisNum|RoisNum",
		  box_tally(ex, box_membership(ex, found.images, image_count)));
}

static struct value *best_of_each_image(struct expander *ex, struct value *rows,
					struct value *scores)
{
	struct value *limit = limit_of(ex, "keep_top_k", 0);

	if (!limit)
		return rows;
	struct value *members = box_membership(ex, nn_pick(ex, rows, 1, 0), nn_size(ex, scores, 0));

	scores = only_best(ex, only_where(ex, members, EX(ex, OP_GATHER_ND, scores, rows)), limit);
	return box_keep(ex, rows,
			is_running(ex, nn_reduce(ex, OP_REDUCE_MAX, scores, INTS(0), false)));
}

static struct value *suppress_in_classes(struct expander *ex, struct value *boxes,
					 struct value *scores)
{
	struct rules rules = { !ex_attr_int(ex, "normalized", 1),
			       ex_attr_real(ex, "nms_threshold", 0.3),
			       ex_attr_real(ex, "score_threshold", 0) };

	return suppress(ex, boxes, only_best(ex, scores, limit_of(ex, "nms_top_k", 0)), rules);
}

static struct found found_in_rows(struct expander *ex, struct value *rows, struct value *scores,
				  struct value *places)
{
	return (struct found){ nn_pick(ex, rows, 1, 0), nn_pick(ex, rows, 1, 1),
			       EX(ex, OP_GATHER_ND, scores, rows),
			       take_flat(ex, ex_input(ex, "BBoxes"), INTS(-1, 4), places), places };
}

/* Boxes [images, boxes, 4] and scores [images, classes, boxes]. */
static void suppress_shared_boxes(struct expander *ex, struct value *boxes, struct value *scores)
{
	struct value *rows = suppress_in_classes(ex, boxes, without_background(ex, scores));

	rows = best_of_each_image(ex, rows, scores);
	struct value *places = flat_places(ex, nn_pick(ex, rows, 1, 0), nn_size(ex, scores, 2),
					   nn_pick(ex, rows, 1, 2));

	give_found(ex, found_in_rows(ex, rows, scores, places), nn_size(ex, scores, 0));
}

/*
 * Boxes [regions, classes, 4] and scores [regions, classes]. To ONNX each class of each image is an
 * image, and within each Paddle lists what it finds in the order of the regions.
 */
static void suppress_own_boxes(struct expander *ex, struct value *boxes, struct value *scores)
{
	struct value *images = nn_size(ex, ex_input(ex, "RoisNum"), 0);
	struct value *regions = nn_size(ex, scores, 0), *classes = nn_size(ex, scores, 1);
	struct value *members = box_membership(ex, box_images(ex, scores), images);
	struct value *copies =
		box_join(ex, ex_unsqueeze(ex, images, INTS(0)), ex_vector(ex, INTS(1, 1)));

	scores = only_where(ex, as_column(ex, members), ex_transpose(ex, scores, INTS(1, 0)));
	struct value *apart = ex_node(ex, OP_FLATTEN, VALUES(without_background(ex, scores)),
				      ATTRS(ex_int_attr(ex, "axis", 2)));
	struct value *rows = suppress_in_classes(
		ex, EX(ex, OP_TILE, ex_transpose(ex, boxes, INTS(1, 0, 2)), copies),
		as_column(ex, apart));
	struct value *both = nn_slice(ex, rows, 1, 0, 1);

	rows = ex_concat(ex,
			 VALUES(EX(ex, OP_DIV, both, classes), EX(ex, OP_MOD, both, classes),
				nn_slice(ex, rows, 1, 2, 3)),
			 1);
	rows = best_of_each_image(ex, rows, scores);
	both = flat_places(ex, nn_pick(ex, rows, 1, 0), classes, nn_pick(ex, rows, 1, 1));
	struct value *keys = flat_places(ex, both, regions, nn_pick(ex, rows, 1, 2));

	rows = EX(ex, OP_GATHER, rows, nn_best(ex, EX(ex, OP_NEG, keys), NULL)[1]);
	struct value *places =
		flat_places(ex, nn_pick(ex, rows, 1, 2), classes, nn_pick(ex, rows, 1, 1));

	give_found(ex, found_in_rows(ex, rows, scores, places), images);
}

static void expand_multiclass_nms(struct expander *ex)
{
	struct value *boxes = ex_input(ex, "BBoxes"), *scores = ex_input(ex, "Scores");

	demand_corners(ex, boxes);
	if (ex_rank(ex, scores) != 2)
		suppress_shared_boxes(ex, boxes, scores);
	else if (ex_input(ex, "RoisNum"))
		suppress_own_boxes(ex, boxes, scores);
	else
		nn_refuse(ex, true, "sequence offsets in place of RoisNum");
}

/* Of each of the boxes [..., K, 4] with each: [..., K, K]. */
static struct value *overlaps(struct expander *ex, struct value *boxes, double pixel)
{
	struct value *down = ex_unsqueeze(ex, boxes, INTS(-2)),
		     *across = ex_unsqueeze(ex, boxes, INTS(-3));
	struct box_halves a = box_split(ex, down), b = box_split(ex, across);
	struct value *common = box_area(
		ex,
		box_join(ex, EX(ex, OP_MAX, a.first, b.first), EX(ex, OP_MIN, a.second, b.second)),
		pixel);
	struct value *sum = EX(ex, OP_ADD, box_area(ex, down, pixel), box_area(ex, across, pixel));

	return EX(ex, OP_DIV, common, EX(ex, OP_SUB, sum, common));
}

/* For boxes in the order of their scores: what is left of each score beside the better boxes. */
static struct value *decays(struct expander *ex, struct value *boxes)
{
	struct value *order = ex_count_to(ex, nn_size(ex, boxes, 2));
	struct value *is_better = EX(ex, OP_LESS, order, as_column(ex, order));
	struct value *overlap = overlaps(ex, boxes, !ex_attr_int(ex, "normalized", 1)), *decay;
	struct value *one = nn_number(ex, boxes, 1);

	/* The comparisons also leave out what is not a number. */
	overlap = EX(ex, OP_WHERE, EX(ex, OP_AND, is_better, nn_with(ex, OP_GREATER, overlap, 0)),
		     overlap, nn_number(ex, boxes, 0));
	struct value *own =
		ex_unsqueeze(ex, nn_reduce(ex, OP_REDUCE_MAX, overlap, INTS(3), false), INTS(2));

	if (ex_attr_int(ex, "use_gaussian", 0)) {
		decay = EX(ex, OP_SUB, EX(ex, OP_MUL, own, own), EX(ex, OP_MUL, overlap, overlap));
		decay = EX(ex, OP_EXP,
			   nn_with(ex, OP_MUL, decay, ex_attr_real(ex, "gaussian_sigma", 2)));
	} else {
		decay = EX(ex, OP_DIV, EX(ex, OP_SUB, one, overlap), EX(ex, OP_SUB, one, own));
	}
	decay = EX(ex, OP_WHERE, EX(ex, OP_LESS, decay, one), decay, one);
	return nn_reduce(ex, OP_REDUCE_MIN, decay, INTS(3), false);
}

/* The best of each class, no more than the fullest class has: their square must fit in memory. */
static struct value **matrix_candidates(struct expander *ex, struct value *scores)
{
	struct value *passes =
		nn_with(ex, OP_GREATER, scores, ex_attr_real(ex, "score_threshold", 0));
	struct value *limit = limit_of(ex, "nms_top_k", 0);

	scores = without_background(ex, only_where(ex, passes, scores));
	struct value *count = nn_reduce(ex, OP_REDUCE_MAX, box_tally(ex, is_running(ex, scores)),
					INTS(0, 1), false);

	count = nn_with(ex, OP_MAX, ex_cast(ex, count, DTYPE_INT64), 1);
	return nn_best(ex, scores, limit ? EX(ex, OP_MIN, count, limit) : count);
}

static void expand_matrix_nms(struct expander *ex)
{
	struct value *boxes = ex_input(ex, "BBoxes"), *scores = ex_input(ex, "Scores");
	struct value *images = nn_size(ex, scores, 0), **best = matrix_candidates(ex, scores);
	struct value *places = flat_places(ex, nn_along(ex, ex_count_to(ex, images), 0, 3),
					   nn_size(ex, scores, 2), best[1]);

	demand_corners(ex, boxes);
	scores = EX(ex, OP_MUL, best[0], decays(ex, take_flat(ex, boxes, INTS(-1, 4), places)));
	scores = only_where(
		ex, nn_with(ex, OP_GREATER, scores, ex_attr_real(ex, "post_threshold", 0)), scores);
	best = nn_best(ex, EX(ex, OP_FLATTEN, scores), limit_of(ex, "keep_top_k", 0));
	struct value *rows =
		ex_transpose(ex, EX(ex, OP_NON_ZERO, is_running(ex, best[0])), INTS(1, 0));
	struct value *chosen = EX(ex, OP_GATHER_ND, best[1], rows);
	struct found found = { nn_pick(ex, rows, 1, 0),
			       EX(ex, OP_DIV, chosen, nn_size(ex, scores, 2)),
			       EX(ex, OP_GATHER_ND, best[0], rows) };

	rows = box_join(ex, as_column(ex, found.images), as_column(ex, chosen));
	found.places = EX(ex, OP_GATHER_ND, EX(ex, OP_FLATTEN, places), rows);
	found.boxes = take_flat(ex, boxes, INTS(-1, 4), found.places);
	give_found(ex, found, images);
}

/* The boxes come in the order of their scores. */
static void expand_nms(struct expander *ex)
{
	struct value *boxes = ex_input(ex, "Boxes");
	struct value *scores = EX(ex, OP_NEG, ex_count_to(ex, nn_size(ex, boxes, 0)));
	struct rules rules = { 0, ex_attr_real(ex, "iou_threshold|threshold", 1), -INFINITY };
	struct value *rows = suppress(ex, ex_unsqueeze(ex, boxes, INTS(0)),
				      ex_unsqueeze(ex, scores, INTS(0, 1)), rules);

	ex_output(ex, "KeepBoxesIdxs", nn_pick(ex, rows, 1, 2));
}

/* [images, chosen, 4], within the images, whose widths and heights are `extent`. */
static struct value *proposed_boxes(struct expander *ex, struct value *chosen, struct value *extent,
				    double pixel)
{
	struct value *changes = ex_transpose(ex, ex_input(ex, "BboxDeltas"), INTS(0, 2, 3, 1));

	changes = ex_node(
		ex, OP_GATHER_ND,
		VALUES(nn_reshape(ex, changes, INTS(0, -1, 4)), ex_unsqueeze(ex, chosen, INTS(2))),
		ATTRS(ex_int_attr(ex, "batch_dims", 1)));
	changes = EX(ex, OP_MUL, changes,
		     take_flat(ex, ex_input(ex, "Variances"), INTS(-1, 4), chosen));
	struct box_halves change = box_split(ex, changes);

	change.second = nn_with(ex, OP_MIN, change.second, log(1000. / 16));
	struct value *boxes = box_decode(
		ex, take_flat(ex, ex_input(ex, "Anchors"), INTS(-1, 4), chosen), change, pixel);

	return EX(ex, OP_RELU,
		  EX(ex, OP_MIN, boxes, nn_with(ex, OP_SUB, box_join(ex, extent, extent), pixel)));
}

static void expand_generate_proposals(struct expander *ex)
{
	struct rules rules = { !!ex_attr_int(ex, "pixel_offset", 1),
			       ex_attr_real(ex, "nms_thresh", 0.5), -INFINITY,
			       limit_of(ex, "post_nms_topN|post_nms_top_n", 1) };
	struct value *scores =
		EX(ex, OP_FLATTEN, ex_transpose(ex, ex_input(ex, "Scores"), INTS(0, 2, 3, 1)));
	struct value **best = nn_best(ex, scores, limit_of(ex, "pre_nms_topN|pre_nms_top_n", 1));
	struct value *extent = ex_gather(ex, ex_input(ex, "ImShape"), ex_vector(ex, INTS(1, 0)), 1);
	struct value *boxes = proposed_boxes(ex, best[1], as_column(ex, extent), rules.pixel);
	double least = ex_attr_real(ex, "min_size", 0.1);
	struct value *is_large =
		box_both(ex, nn_with(ex, OP_GREATER_OR_EQUAL, box_size(ex, boxes, rules.pixel),
				     MAX(least, 1)));
	/* An image without a large enough box gets one of zeros. */
	struct value *has_none = as_column(ex, nn_with(ex, OP_EQUAL, box_tally(ex, is_large), 0));

	nn_refuse(ex, rules.most_overlap <= 0, "no suppression");
	scores = box_join(ex, only_where(ex, is_large, best[0]),
			  only_where(ex, has_none, nn_number(ex, scores, 0)));
	scores = as_column(ex, scores);
	boxes = EX(ex, OP_PAD, boxes, ex_vector(ex, INTS(0, 0, 0, 0, 1, 0)));
	struct value *rows = suppress(ex, boxes, scores, rules);

	ex_output(ex, "RpnRois",
		  EX(ex, OP_GATHER_ND, boxes, ex_gather(ex, rows, ex_vector(ex, INTS(0, 2)), 1)));
	ex_output(ex, "RpnRoiProbs", as_column(ex, EX(ex, OP_GATHER_ND, scores, rows)));
	ex_output(
		ex, "RpnRoisNum",
		box_tally(ex, box_membership(ex, nn_pick(ex, rows, 1, 0), nn_size(ex, scores, 0))));
}

#define BY_DATA .sizing = "BBoxes Scores"
#define PROPOSALS                                                                                  \
	"Scores BboxDeltas ImShape Anchors Variances", "RpnRois RpnRoiProbs RpnRoisNum?",          \
		.sizing = "Scores BboxDeltas ImShape Anchors Variances"

const struct op_definition paddle_suppression[] = {
	DESC_OP("multiclass_nms", expand_multiclass_nms, FAMILY_POOL, "BBoxes Scores", "Out",
		BY_DATA),
	DESC_OP("multiclass_nms2", expand_multiclass_nms, FAMILY_POOL, "BBoxes Scores",
		"Out Index?", BY_DATA),
	PADDLE_OP("multiclass_nms3", expand_multiclass_nms, FAMILY_POOL, "BBoxes Scores RoisNum?",
		  "Out Index? NmsRoisNum?", .sizing = "BBoxes Scores RoisNum"),
	PADDLE_OP("matrix_nms", expand_matrix_nms, FAMILY_POOL, "BBoxes Scores",
		  "Out Index? RoisNum?", BY_DATA),
	PADDLE_OP("nms", expand_nms, FAMILY_POOL, "Boxes", "KeepBoxesIdxs", .sizing = "Boxes"),
	DESC_OP("generate_proposals_v2", expand_generate_proposals, FAMILY_POOL, PROPOSALS),
	PIR_OP("generate_proposals", expand_generate_proposals, FAMILY_POOL, PROPOSALS),
	{ 0 },
};
