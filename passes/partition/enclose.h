/* The rewrites of a partition. Those with a history add a run to its open change. */
#pragma once

#include "passes/history.h"
#include "passes/partition/layout.h"

/* One rewrite for each group, after any of which the model is whole. Stops early at Ctrl-C. */
void enclose_groups(struct history *history, const struct layout *layout, const char *engine_op);
/* Puts the body in the place of the engine node. */
void dissolve_group(struct graph *graph, struct node *engine);
/* All of them. Adds nothing if there is none. */
void dissolve_groups(struct history *history);
