/* Which nodes of a PyTorch graph have to run, given that some write in place what others read. */
#pragma once

#include "ir/graph/bitset.h"
#include "ir/graph/graph.h"

/*
 * The nodes that it takes to compute the values as they are in the end. A node with blocks counts
 * with all that is in them. `given` may be NULL; otherwise the search ends at those values.
 */
struct bitset *needed_for_values(const struct graph *graph, const struct bitset *values,
				 const struct bitset *given);
/*
 * The nodes that the outputs need, and those whose effects a caller can notice: they raise, print,
 * or write to an input, a weight or a module's attribute.
 */
struct bitset *needed_by_model(const struct graph *graph);
