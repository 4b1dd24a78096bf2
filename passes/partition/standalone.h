/* A group as a model of its own. */
#pragma once

#include "ir/shapes/shapes.h"

/*
 * It borrows from the engine node's graph, and has the node's inputs and outputs under their names.
 * Adds to `remarks` what the user should know.
 */
struct graph *standalone_model(const struct node *engine, struct shapes *shapes,
			       GPtrArray *remarks);
