/* The rewrites of a partition. Each adds a run to the history's open change. */
#pragma once

#include "passes/history.h"
#include "passes/partition/layout.h"

/* One rewrite for each group, after any of which the model is whole. Stops early at Ctrl-C. */
void enclose_groups(struct history *history, const struct layout *layout, const char *engine_op);
/* Puts the body of each engine node in its place. Adds nothing if there is none. */
void dissolve_groups(struct history *history);
