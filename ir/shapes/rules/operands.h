/* The sizes, axes and indices that ops take. Each check is false after it has failed the node. */
#pragma once

#include "ir/shapes/rule.h"

typedef uint64_t axis_set;
_Static_assert(MAX_RANK <= 64, "an axis_set has a bit for each axis");

static inline bool axis_set_has(axis_set set, int axis)
{
	return set >> axis & 1;
}

/* A list that old opsets give as an attribute and new ones as an input; empty if it is absent. */
struct dims operand_list(struct infer *cx, const char *attribute, int input);
/* Refuses a list with more entries than a tensor has axes. */
bool operand_check_length(struct infer *cx, struct dims list, const char *name);
/* Refuses an input whose type is known and is another. */
bool operand_check_dtype(struct infer *cx, int input, enum dtype dtype, const char *name);
/* The same for one that may be int32 or int64. */
bool operand_check_indices(struct infer *cx, int input, const char *name);
/* Checks a list of numbers as axes among `rank`. */
bool operand_axis_set(struct infer *cx, struct dims axes, int rank, axis_set *set);
/* The same, and refuses one that is named twice. */
bool operand_distinct_axes(struct infer *cx, struct dims axes, int rank, axis_set *set);
/* The shape without these axes, or with a size of 1 for each. */
struct dims reduced_shape(struct infer *cx, struct dims in, axis_set axes, bool keep);
/* With one axis more, or one less. The rank must be known. */
struct dims shape_with_axis(struct infer *cx, struct dims shape, int axis, dim_t size);
struct dims shape_without_axis(struct infer *cx, struct dims shape, int axis);
/* With another size for one axis; unknown if the shape is. */
struct dims shape_with_size(struct infer *cx, struct dims shape, int axis, dim_t size);
/* A copy of the sizes that an input holds, with a fresh symbol for each one that is unknown. */
struct dims operand_sizes(struct infer *cx, struct dims sizes, int input);
/* `count` fresh symbols, for sizes that the elements of an input decide. */
dim_t *operand_unknown_sizes(struct infer *cx, int count, int input);
/* The type that an attribute names by its code, or `fallback` without the attribute. */
bool operand_dtype(struct infer *cx, const char *attribute, enum dtype fallback, enum dtype *dtype);
/* Demands that indices which reach these extremes fit an axis of this size. */
bool operand_demand_in_range(struct infer *cx, struct extremes indices, dim_t size);
