/* The text of a picture. */
#pragma once

#include "views/drawing/fold.h"

/* Gives text to the boxes, edges and clusters of a wired picture, and writes its caption. */
void label_picture(struct picture *picture, const struct picture_request *request,
		   const struct outline *outline, const GArray *pieces);
