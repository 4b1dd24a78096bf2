/* What the rules of layers share: their inputs have fixed ranks, and their axes have meanings. */
#pragma once

#include "ir/shapes/rule.h"

/* The size of an axis, which may count from the end; unknown if the shape has no such axis. */
static inline dim_t layer_dim(struct dims shape, int axis)
{
	if (axis < 0)
		axis += shape.count;
	return axis >= 0 && axis < shape.count ? shape.at[axis] : DIM_UNKNOWN;
}

static inline dim_t layer_input_dim(const struct infer *cx, int index, int axis)
{
	return layer_dim(infer_input_shape(cx, index), axis);
}

/* The shape with another last axis; unknown if it has none. */
struct dims layer_with_last(struct infer *cx, struct dims shape, dim_t last);
/* From [N, D..., C] to [N, C, D...], and back. */
struct dims layer_channels_first(struct infer *cx, struct dims shape);
struct dims layer_channels_last(struct infer *cx, struct dims shape);

/* The elements of an input that holds sizes, with infer_size_from for those that are not known. */
struct dims layer_input_sizes(struct infer *cx, int index);
dim_t layer_input_size(struct infer *cx, int index);
/* The number of items in an attribute of any kind; 0 if it is absent. */
int64_t layer_attr_length(const struct infer *cx, const char *name);

/* Each of these is false after it has failed the node, and passes an input that is left out. */

/* Reads a count such as `group`, which must be at least 1. A fallback of 0 makes it required. */
bool layer_attr_count(struct infer *cx, const char *name, int64_t fallback, int64_t *count);
/* Demands that the input have this shape, in which DIM_UNKNOWN matches any size. */
bool layer_demand_shape(struct infer *cx, int index, struct dims shape, const char *what);
/* Demands that the input have this many elements, in whatever shape. */
bool layer_demand_elements(struct infer *cx, int index, dim_t count, const char *what);
/* Demands that `whole` be a multiple of `parts`, and gives the quotient. */
bool layer_divide(struct infer *cx, dim_t whole, dim_t parts, const char *what, dim_t *part);

/* Gives an output the type and shape of an input, but not its contents. True. */
bool layer_output_like(struct infer *cx, int output, int input);
