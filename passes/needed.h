/* Which nodes of a PyTorch graph have to run, given that some write in place what others read. */
#pragma once

#include "ir/graph/bitset.h"
#include "ir/graph/graph.h"

/*
 * The nodes that the outputs need, and those whose effects a caller can notice: they raise, print,
 * or write to an input, a weight or a module's attribute.
 */
struct bitset *needed_by_model(const struct graph *graph);
