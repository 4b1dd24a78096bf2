/* How values are linked to the model's inputs and outputs. */
#pragma once

#include "ir/graph/selection.h"
#include "ir/shapes/shapes.h"

typedef struct links {
	GPtrArray *inputs;       /* whose data reaches the values */
	GPtrArray *shape_inputs; /* of which only the shape does */
	GPtrArray *outputs;      /* that the values reach */
	GPtrArray *writes;   /* the inputs and weights that the values are written to in place */
	bool foldable, dead; /* true if so for all of the values */
} Links;

struct links links_find(struct shapes *shapes, const struct selection *selection);
void links_clear(struct links *links);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Links, links_clear)

/*
 * The values that reach an output and depend on no input's data, on no dynamic dimension and on
 * nothing random. An op that we do not know might be random.
 */
struct bitset *links_foldable(const struct graph *graph, struct shapes *shapes);
