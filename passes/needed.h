/* Which nodes have to run. */
#pragma once

#include "ir/graph/bitset.h"
#include "ir/graph/graph.h"

/*
 * In a PyTorch graph, where some nodes write in place what others read: those that the outputs
 * need, and those whose effects a caller can notice. They raise, print, or write to an input, a
 * weight or a module's attribute.
 */
struct bitset *needed_by_model(const struct graph *graph);
/* By the edges alone: adds the nodes that lead to this one, which may be a block's `ret`. */
void mark_needed_by(const struct node *reader, struct bitset *needed);
