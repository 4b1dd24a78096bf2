/* Which box the cursor goes to. */
#pragma once

#include "views/drawing/canvas.h"

/* The boxes that an edge joins to this one, the most natural to go to first. Free the array. */
GPtrArray *boxes_along(const struct canvas *canvas, const struct box *from, bool downwards);
/* The box before for -1, or after for 1, in its row or else beyond; NULL if there is none. */
const struct box *box_beside(const struct canvas *canvas, const struct box *from, int side);
