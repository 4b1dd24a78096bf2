/* Turns a layout into characters. */
#pragma once

#include "views/drawing/grid/layout.h"

/* Fills the cells, which are blank, and the paths, which are empty. */
void paint(struct canvas *canvas, const struct layout *layout);
