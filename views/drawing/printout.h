/* A drawing in characters as a command's answer. */
#pragma once

#include "views/drawing/canvas.h"
#include "views/out.h"

/* An SGR code for the group of this number, which counts from 1. */
const char *group_colour(uint32_t group);

enum {
	DEFAULT_PRINTOUT_LIMIT = 100,
	MIN_PRINTOUT_WIDTH = 20,
};

struct printout_request {
	struct canvas_look look;
	int width;      /* not to be passed */
	int good_width; /* over this, fewer boxes stand side by side */
	/* What is too wide gets less detail, then is folded further, and at last is cut off. */
	bool may_lower, may_fold;
};

/* An SGR code for out_coloured; equal ones compare with ==. */
const char *cell_colour(const struct cell *cell);

bool print_picture(struct out *out, const struct picture_request *request,
		   const struct printout_request *printout, GError **err);
