/* Which box the cursor goes to. */
#pragma once

#include "views/drawing/canvas.h"

/* The boxes that an edge joins to this one, the most natural to go to first. Free the array. */
GPtrArray *boxes_along(const struct canvas *canvas, const struct box *from, bool downwards);
/* The nearest box on the left for -1, or on the right for 1; NULL if there is none near. */
const struct box *box_beside(const struct canvas *canvas, const struct box *from, int side);
