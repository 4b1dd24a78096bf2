/* Turns the pieces of a folded outline into boxes, and adds terminals, edges and clusters. */
#pragma once

#include "views/drawing/fold.h"

enum {
	MAX_SINGLE_VALUES = 6
};

struct wiring_limits {
	uint32_t boxes, edges;
	uint32_t single_terminals; /* of a kind; further ones share a box for each neighbour */
	uint32_t single_values;    /* between two boxes; if there are more, all share an edge */
};

/* The first and the last of the outline's leaves that a node is joined to. */
struct reach {
	uint32_t least, most;
};

/* One for each leaf. With these, `wire` need not look into the nodes deep within a fold. */
struct reach *find_reaches(const struct outline *outline);

/*
 * Fills an empty picture, without text; box N is piece N. Stops early, with false, at a limit.
 * `reaches` may be NULL.
 */
bool wire(struct picture *picture, const struct outline *outline, const GArray *pieces,
	  const struct reach *reaches, struct wiring_limits limits);
