/* Pictures whose folding the caller chooses. */
#pragma once

#include "views/drawing/wiring.h"

/*
 * Box N is piece N, and the request's selection is not used. NULL if that is too much to lay out,
 * or after Ctrl-C. `budget` is how many boxes the caller allowed the pieces; with 1, the terminals
 * are merged as far as they go and nothing is too much. `reaches` may be NULL.
 */
struct picture *picture_of_pieces(const struct picture_request *request,
				  const struct outline *outline, const GArray *pieces,
				  const struct reach *reaches, uint32_t budget);
