/* Searches for the fewest nodes that still fail. */
#pragma once

#include "passes/faults/cut.h"
#include "passes/history.h"

struct reduction {
	struct history *history; /* with an open change, which has no rewrite yet */
	struct cutter *cutter;
	const struct node *suspect; /* that the failure names, or NULL */

	/* Whether the graph as it is now fails as the whole did. */
	bool (*fails_alike)(void *context);
	void *context;
};

/*
 * The smallest cut that was found by the end, or by Ctrl-C; free its nodes. It is one of the graph
 * as this leaves it, whose calls may have been inlined.
 */
struct cut reduction_search(const struct reduction *reduction);
