/* Keeps names apart by numbering those that repeat. */
#pragma once

#include "ir/graph/arena.h"

/*
 * The wish, or else the wish with the separator and a number from `first` up, in the arena. It is
 * added to `taken`, which says of each name how many numbers it has used up: 0 for a new one.
 */
char *claim_free_name(struct arena *arena, GHashTable *taken, const char *wish, char separator,
		      guint first);
