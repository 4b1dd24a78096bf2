/* What the expansions of layers share: layouts, sliding windows and arithmetic with numbers. */
#pragma once

#include "ir/expansion/paddle/operands.h"

bool nn_says(struct expander *ex, const char *attr, const char *text);
/* An attribute or a slot that asks for more than the expansion does makes it give up. */
void nn_refuse(struct expander *ex, bool is_asked, const char *what);

/* A scalar of the type that `value` has. */
struct value *nn_number(struct expander *ex, const struct value *value, double number);
/* A constant of a float type; the shape holds just these numbers. */
struct value *nn_reals(struct expander *ex, enum dtype dtype, struct reals numbers,
		       struct ints shape);
/* `value` op `number`; no node where that changes nothing. */
struct value *nn_with(struct expander *ex, enum op op, struct value *value, double number);
struct value *nn_clip(struct expander *ex, struct value *value, double least, double most);
/* To the nearest whole number, and a half away from zero. */
struct value *nn_round_away(struct expander *ex, struct value *value);
/* A tensor of the shape and type of `value`. */
struct value *nn_filled(struct expander *ex, struct value *value, double number);
struct value *nn_reduce(struct expander *ex, enum op op, struct value *value, struct ints axes,
			bool keeps_axes);
struct value *nn_reshape(struct expander *ex, struct value *value, struct ints shape);
struct value *nn_slice(struct expander *ex, struct value *value, int axis, int64_t from,
		       int64_t to);
/* With its last two axes swapped; a vector stays as it is. */
struct value *nn_transposed(struct expander *ex, struct value *value);
/* One place along an axis, which it takes away. */
struct value *nn_pick(struct expander *ex, struct value *value, int axis, int64_t place);
/* The largest along the last axis in order, and their places: up to `limit`, or all for NULL. */
struct value **nn_best(struct expander *ex, struct value *value, struct value *limit);
/* The size of an axis as a scalar of int64. */
struct value *nn_size(struct expander *ex, struct value *value, int axis);
/* Lays a vector along an axis, to be broadcast against a tensor of this rank. */
struct value *nn_along(struct expander *ex, struct value *vector, int axis, int rank);

/* These go by the node's data_format or data_layout. */
bool nn_has_channels_last(struct expander *ex);
int nn_channel_axis(struct expander *ex, int rank);
struct value *nn_channels_first(struct expander *ex, struct value *value);
struct value *nn_channels_back(struct expander *ex, struct value *value);

struct nn_windows {
	int count;
	struct ints kernel, strides, dilations;
	struct ints pads;      /* all the beginnings, then all the ends */
	bool pads_follow_size; /* as SAME_UPPER; `pads` are then zeros */
};

/* Reads the node's strides, dilations and padding for data with the channels first. */
struct nn_windows nn_read_windows(struct expander *ex, const struct value *data,
				  struct ints kernel);
/* The attribute `pads` or `auto_pad`. */
struct attr nn_padding_attr(struct expander *ex, const struct nn_windows *windows);
