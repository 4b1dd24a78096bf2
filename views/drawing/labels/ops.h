/* The text in the box of one node. */
#pragma once

#include "views/drawing/labels/labeller.h"

void label_op(const struct labeller *labeller, struct lines *lines, struct box *box);
