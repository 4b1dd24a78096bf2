/*
 * What the rules of all formats share for ops that move elements. They take facts, whose ranks are
 * known and whose axes are checked. A fact that they give lies in scratch memory.
 */
#pragma once

#include "ir/shapes/rules/contents.h"

/* `entries` may hold a -1, and come from this input. False after it has failed the node. */
bool reshape_shape(struct infer *cx, struct dims in, struct dims entries, bool zero_copies,
		   int input, struct dims *result);
/* Axis i of the result is axis from[i] of `in`, whose own rank may be unknown. */
struct fact permuted_fact(struct infer *cx, const struct fact *in, const int64_t *from, int rank);
/* `in` over and over, to fill a shape of at least its rank: expanding and tiling. */
struct fact repeated_fact(struct infer *cx, const struct fact *in, struct dims shape);

/* The part of an axis that a slice takes: `size` elements from `first` on. */
struct cut {
	dim_t first, step, size;
};

/* As a slice in Python. */
struct cut cut_axis(struct infer *cx, dim_t size, dim_t start, dim_t end, dim_t step);
/* With a cut for each axis. */
struct fact cut_fact(struct infer *cx, const struct fact *in, const struct cut *cuts);
dim_t padded_size(dim_t size, dim_t padding);

/* Gives `out`, which has the shape of the parts joined along the axis, contents or extremes. */
void concat_elements(struct infer *cx, struct facts parts, int axis, struct fact *out);

/* Each of these is false after it has failed the node. */

bool demand_indices_fit(struct infer *cx, const struct fact *indices, dim_t size);
/* Swaps one axis of the data for the whole shape of the indices. */
bool gather_fact(struct infer *cx, const struct fact *data, const struct fact *indices, int axis,
		 struct fact *out);
