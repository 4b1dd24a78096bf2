/*
 * The most memory that activations take when nodes run in program order and each tensor is freed
 * after its last use. Views share their input's memory, and weights do not count.
 */
#pragma once

#include "ir/graph/bitset.h"
#include "ir/shapes/shapes.h"
#include "passes/cost/amount.h"

struct summit {
	dim_t bytes;
	const struct node *node;
};

struct peak {
	/* struct summit: the peak is the largest of these. Empty if no short formula gives it. */
	GArray *summits;
	bool is_number;
	double bytes; /* at the sample sizes, as are the next three */
	const struct node *node;
	dim_t formula;   /* of what is alive at that node; may be unknown */
	double *by_node; /* what is alive while each node runs, by id */

	uint64_t unsized; /* tensors that are left out, since their size is unknown */
	const struct value *first_unsized; /* NULL if all are in functions */
};

/* Over the time that the given nodes run. */
struct peak peak_find(const struct graph *graph, struct shapes *shapes, const struct bitset *nodes,
		      struct sample *sample);
void peak_clear(struct peak *peak);
