/* The text along an edge and at its head. */
#pragma once

#include "views/drawing/labels/labeller.h"

/* `times_shown` counts, for each value, the edges of the picture that have been labelled. */
void label_edge(const struct labeller *labeller, struct edge *edge, GHashTable *times_shown);
