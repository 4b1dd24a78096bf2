/* Sizes, lists of numbers and filled tensors, as the ops that move elements need them. */
#pragma once

#include "ir/expansion/expander.h"

/* A constant in the place of a small tensor whose elements are known; otherwise the same value. */
struct value *ex_folded(struct expander *ex, struct value *value);
/* As ex_vector_argument, but folded, and it fails if there is neither. */
struct value *ex_required_vector(struct expander *ex, const char *slot, const char *attr);
/* The one number in a slot, as a folded scalar of this type. */
struct value *ex_number_in(struct expander *ex, const char *slot, enum dtype dtype);
/* How many numbers a vector holds. It fails on more than a shape or its padding can have. */
int ex_vector_length(struct expander *ex, const struct value *vector);
struct value *ex_pick(struct expander *ex, struct value *vector, struct ints places);
/* One number of a vector, as a scalar. */
struct value *ex_element(struct expander *ex, struct value *vector, int place);
struct value *ex_replace_negative(struct expander *ex, struct value *vector, struct value *by);

/* `count` numbers, from `first` up; and `count` times the same. */
struct ints ex_counting(struct expander *ex, int64_t first, int count);
struct ints ex_repeated(struct expander *ex, int64_t number, int count);
/* Turns each into its place among `rank`, as ex_axis does. */
struct ints ex_axes(struct expander *ex, struct ints axes, int rank);
bool ints_contain(struct ints numbers, int64_t number);

/* The size as it is known; DIM_UNKNOWN for an axis that the value lacks. */
dim_t known_size(const struct value *value, int axis);
/* Whether a size is 0, or is one that the data decide. */
bool may_be_empty(const struct value *value);
/* As ex_shape, but a constant where the sizes are numbers. */
struct value *ex_sizes(struct expander *ex, struct value *value, int from, int to);
struct value *ex_all_sizes(struct expander *ex, struct value *value);
/* 0, 1, 2 ... below a scalar of int64. */
struct value *ex_count_to(struct expander *ex, struct value *end);
/* The same along an axis. */
struct value *ex_positions(struct expander *ex, struct value *value, int axis);

/* A size of 0 in the shape means 0. */
struct value *ex_reshape_exactly(struct expander *ex, struct value *value, struct value *shape);
/* The shape of a value with other sizes in the place of those from `from` up to `to`. */
struct value *ex_spliced_shape(struct expander *ex, struct value *value, int from, int to,
			       struct value *sizes);
struct value *ex_merge_axes(struct expander *ex, struct value *value, int from, int to);
struct value *ex_flattened(struct expander *ex, struct value *value);
/* A vector laid along one of `rank` axes, the others having size 1. */
struct value *ex_along_axis(struct expander *ex, struct value *vector, int axis, int rank);
struct value *ex_broadcast_like(struct expander *ex, struct value *value, struct value *model);
/* Each of them broadcast against all the others. */
struct value_list ex_broadcast_all(struct expander *ex, struct value_list values);
struct value *ex_stack(struct expander *ex, struct value_list values, int64_t axis);
struct value *ex_gather(struct expander *ex, struct value *value, struct value *indices, int axis);

struct value *ex_filled(struct expander *ex, struct value *shape, struct value *scalar);
/* The tensor that the attribute `values`, or `fp32_values` and its like, spells out. */
struct value *ex_listed_tensor(struct expander *ex, enum dtype dtype, struct ints shape);
