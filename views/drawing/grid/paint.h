/* Turns a layout into characters. */
#pragma once

#include "views/drawing/grid/layout.h"

/* Fills a blank canvas of the layout's size. */
void paint(struct canvas *canvas, const struct layout *layout);
