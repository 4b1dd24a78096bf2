/* Making a scalar or a vector of sizes with fewer nodes. */
#pragma once

#include "passes/rewrites/size_table.h"

/* Rebuilds the node's output, whose fact holds sizes, if that leaves the model with fewer nodes. */
bool rebuild_sizes(struct rewriter *rw, GHashTable *table, struct node *node);
