/*
 * Reading and making the contents and the extremes of facts. An index has an entry for each axis.
 */
#pragma once

#include "ir/shapes/rules/element.h"

struct facts {
	int count; /* negative when it is not known */
	const struct fact *const *at;
};

/* Those of all the node's inputs. */
struct facts input_facts(struct infer *cx);

static inline bool tells_elements(const struct fact *fact)
{
	return fact->contents || fact->extremes;
}

/* The number of elements, if the shape is all numbers and they are few; otherwise -1. */
int contents_count(struct dims shape);
/* Gives `out` unknown contents to fill in. NULL, with no contents, if it is empty or too large. */
struct element *contents_add(struct infer *cx, struct fact *out);
/* As infer_output, but leaves out contents and extremes that say nothing. */
bool contents_output(struct infer *cx, int index, struct fact *out);
/* An interned tensor of rank 0. */
const struct fact *scalar_fact(struct infer *cx, enum dtype dtype, struct element element);
/* The elements of `in`, in their order, under another shape. */
struct fact contents_reshaped(struct infer *cx, const struct fact *in, struct dims shape);
/* States that as output 0. */
bool contents_output_reshaped(struct infer *cx, const struct fact *in, struct dims shape);

/* The index of an element of a tensor that is small and not empty. */
void contents_index(struct dims shape, int position, int64_t *index);
/* The reverse; -1 for an index outside the shape. */
int contents_position(struct dims shape, const int64_t *index);
/* These are unknown if the fact has no contents, or the index lies outside. */
struct element contents_at(const struct fact *fact, const int64_t *index);
struct element contents_only(const struct fact *fact);
/* The element that broadcasting to `shape` puts at this position. */
struct element contents_broadcast(const struct fact *fact, struct dims shape, int position);

#define EXTREMES_UNKNOWN ((struct extremes){ DIM_UNKNOWN, DIM_UNKNOWN })

/* From the fact's extremes or its contents. They say nothing of a tensor that turns out empty. */
struct extremes contents_extremes(struct infer *cx, const struct fact *fact);
/* Gives `out` these extremes, unless it has contents. */
void contents_set_extremes(struct infer *cx, struct fact *out, struct extremes extremes);
/* True only if a tensor of this shape has an element at all sizes. */
bool contents_exist(struct infer *cx, struct dims shape);
