/* Pairs the nodes and values of two graphs: by structure, and by name where that does not tell. */
#pragma once

#include "ir/graph/graph.h"

struct match_side {
	const struct graph *graph;
	const struct node **nodes;   /* by id: the other graph's node, or NULL */
	const struct value **values; /* likewise */
};

typedef struct match {
	struct match_side before, after;
} Match;

struct match match_graphs(const struct graph *before, const struct graph *after);
void match_clear(struct match *match);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Match, match_clear)
