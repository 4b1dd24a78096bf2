/* Boxes in detection: the last axis has the left, top, right and bottom edges. */
#pragma once

#include "ir/expansion/paddle/nn.h"

/* Two corners, or a centre and a size: each an x and a y. */
struct box_halves {
	struct value *first, *second;
};

struct box_halves box_split(struct expander *ex, struct value *boxes);
struct value *box_join(struct expander *ex, struct value *first, struct value *second);
struct box_halves box_around(struct expander *ex, struct value *centre, struct value *size);
/* The width and the height of images [N, C, H, W]. */
struct value *box_extent(struct expander *ex, struct value *images, enum dtype dtype);
/* [H, W, 2]: the column and the row of each cell of a feature map. */
struct value *box_cells(struct expander *ex, struct value *map);
/* The four of the node's attribute, or else 1. */
struct value *box_variances(struct expander *ex, enum dtype dtype);
/* `pixel` is 1 where the last row and column count as within a box, and otherwise 0. */
struct value *box_size(struct expander *ex, struct value *boxes, double pixel);
/* Without the last axis; 0 for a box that is inside out. */
struct value *box_area(struct expander *ex, struct value *boxes, double pixel);
/* Shifts boxes by a share of their size, and grows them by the exponential of a number. */
struct value *box_decode(struct expander *ex, struct value *boxes, struct box_halves change,
			 double pixel);
/* Whether a test holds for both x and y; without the last axis. */
struct value *box_both(struct expander *ex, struct value *tests);

/* The rows of all images stand in one list, and RoisNum says how many each image has. */
struct value *box_images(struct expander *ex, struct value *rows);
/* Bools [images, rows], given the image of each row and the number of images. */
struct value *box_membership(struct expander *ex, struct value *images, struct value *count);
/* How many bools are true along the last axis, as int32. */
struct value *box_tally(struct expander *ex, struct value *flags);
struct value *box_keep(struct expander *ex, struct value *rows, struct value *flags);
