/* Visits nodes along the edges of neighbours.h, each node once. */
#pragma once

#include "ir/graph/selection.h"

enum walk_order {
	WALK_BREADTH_FIRST,
	WALK_PREORDER,
	WALK_POSTORDER,
	WALK_TOPOLOGICAL,
};

/*
 * The nodes in the order of the visit; free the array. A selected value that no node produces
 * stands for its users. With no selection, the walk covers the main block from its ends.
 */
GPtrArray *walk(const struct graph *graph, const struct selection *from, enum walk_order order,
		bool backwards);

/* Adds the nodes within `radius` edges in any direction. */
void selection_widen(struct selection *selection, uint64_t radius);
