/* Which values of a PyTorch graph may share memory, and which nodes change it in place. */
#pragma once

#include "ir/graph/graph.h"

typedef struct aliases Aliases;

/* Describes the graph as it is now; linear in its size. */
struct aliases *aliases_new(const struct graph *graph);
void aliases_free(struct aliases *aliases);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aliases, aliases_free)

/* Whether any node may change it in place, through itself or a view. True for a newer value. */
bool aliases_is_written(const struct aliases *aliases, const struct value *value);
/* Whether it does more than give its outputs: it writes in place, raises, prints or sets state. */
bool node_has_effects(const struct node *node);
