/* How far `next` takes a run. */
#pragma once

#include "ir/graph/bitset.h"
#include "ir/graph/graph.h"

/* With neither, it is one node. */
struct stride_over {
	const struct scope *scope; /* the outermost module that begins at the node in hand */
	const struct node *owner;  /* or that node itself, if it has blocks */
};

/* Adds to `ends` the nodes before which the stride ends. `last` and `next` may be NULL. */
struct stride_over stride_over_next(const struct graph *graph, const struct node *last,
				    const struct node *next, struct bitset *ends);
