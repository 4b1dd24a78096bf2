/*
 * What depends on what, value by value. It follows blocks and function calls, so one result of an
 * If depends only on what its branches put there, and it tells a value's data from its shape.
 *
 * In a PyTorch graph, a reader also depends on the writes in place that come before it, and a value
 * that is asked about depends on all the writes to its memory.
 */
#pragma once

#include "ir/graph/bitset.h"
#include "ir/graph/graph.h"

/* How much of a value matters. Each includes those before it. */
enum aspect {
	ASPECT_NONE,
	ASPECT_TYPE,
	ASPECT_SHAPE,
	ASPECT_DATA,
};

/* For each value id, how much of it the data of `targets` depends on: an enum aspect. Free it. */
uint8_t *flow_needs(const struct graph *graph, const struct bitset *targets);
/* The values that `targets` depend on, themselves included. */
struct bitset *flow_ancestors(const struct graph *graph, const struct bitset *targets);
/* The values that depend on `sources`, themselves included. */
struct bitset *flow_descendants(const struct graph *graph, const struct bitset *sources);
/* Those on the way from `sources` to `targets`. Either may be NULL, which stands for all. */
struct bitset *flow_between(const struct graph *graph, const struct bitset *sources,
			    const struct bitset *targets);
/* The values that some output of the model, or some effect that a caller can notice, depends on. */
struct bitset *flow_alive(const struct graph *graph);

/*
 * Fills `values` with a shortest chain from a source to a target, and says how much of the source
 * it carries. A chain that carries more wins over a shorter one. ASPECT_NONE if there is no chain.
 */
enum aspect flow_path(const struct graph *graph, const struct bitset *sources,
		      const struct bitset *targets, GPtrArray *values);
