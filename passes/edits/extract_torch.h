/* What cutting a selection out of a PyTorch graph takes besides. */
#pragma once

#include "passes/edits/edits.h"

/* Makes the bodies of the calls around this block read their arguments from outside. */
void bypass_calls(struct graph *graph, const struct block *home);
/*
 * Adds to the kept nodes of `home` those that they share memory with, where a write in place would
 * otherwise be lost. True if it added any.
 */
bool add_needed_writes(struct selection *kept, const struct block *home);
/* Takes out the constants, and the results of writes that other outputs show already. */
void prune_outputs(const struct graph *graph, GPtrArray *outputs);
/*
 * A number from outside that is a size of another input would be hard to feed. These take such
 * numbers out of `inputs`, and later read them from the tensors. Free the array.
 */
GArray *find_known_sizes(struct shapes *shapes, GPtrArray *inputs);
void read_known_sizes(struct graph *graph, const GArray *sizes);
