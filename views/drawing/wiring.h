/* Turns the pieces of a folded outline into boxes, and adds terminals, edges and clusters. */
#pragma once

#include "views/drawing/fold.h"

struct wiring_limits {
	uint32_t boxes, edges;
	uint32_t single_terminals; /* of a kind; further ones share a box for each neighbour */
};

/*
 * Fills an empty picture, without text; box N is piece N. Stops early, with false, at a limit.
 */
bool wire(struct picture *picture, const struct outline *outline, const GArray *pieces,
	  struct wiring_limits limits);
