/*
 * An export computes sizes once, far from where they are used. A part that took them as inputs
 * would run only on data that agrees with its tensors, so it gets them from those instead.
 */
#pragma once

#include "passes/edits/edits.h"

/*
 * Takes out of `inputs` the scalars and vectors of which each element is a number or a size of
 * another input. Free the array.
 */
GArray *find_size_inputs(const struct graph *graph, struct shapes *shapes, GPtrArray *inputs);
/* Computes them at the start of the main block, for all their users. */
void compute_size_inputs(struct graph *graph, const GArray *sizes);
