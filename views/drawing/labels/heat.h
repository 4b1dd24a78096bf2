/* A box's time in a profile, as a line of its label and as its colour. */
#pragma once

#include "passes/profile.h"
#include "views/drawing/fold.h"
#include "views/drawing/lines.h"

void label_heat(const struct profile *profile, struct lines *lines, struct box *box,
		const struct piece *piece);
