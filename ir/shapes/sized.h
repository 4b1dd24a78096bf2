/* An analysis for one run, in which the symbols of the inputs are numbers. */
#pragma once

#include "ir/shapes/shapes.h"

/*
 * `sizes` leads from a symbol's name to its int64_t. The result holds only until the graph is
 * edited. Free it.
 */
struct shapes *shapes_new_at_sizes(struct shapes *general, GHashTable *sizes);
