/* Turns what is known of a value into what a file could declare. */
#pragma once

#include "ir/graph/graph.h"
#include "ir/shapes/fact.h"

/* NULL if nothing is known. */
const struct type *declarable_type(struct arena *arena, const struct fact *fact);
/* A declaration of what the fact says, in the graph's arena. */
struct declaration *declare_fact(struct graph *graph, const struct fact *fact);
/* Its element type and its very sizes. */
struct type *type_of_tensor(struct arena *arena, const struct tensor *tensor);
