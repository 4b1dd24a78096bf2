/* Lays a picture out and writes it as a file. */
#pragma once

#include "views/drawing/picture.h"

#define IMAGE_EXTENSIONS ".svg, .png, .pdf, .dot or .gv"

/* "svg", "png", "pdf" or "dot", by the path's extension; otherwise NULL. */
const char *image_format(const char *path, GError **err);

/*
 * Writes the file whole or not at all, and gives the picture that it shows: for a PNG that may be
 * folded further than the limit asks. NULL on failure.
 */
struct picture *image_write(const struct picture_request *request, const char *path, GError **err);
