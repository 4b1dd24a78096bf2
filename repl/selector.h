/* The language that names nodes and values; nndb-commands(7) describes it. */
#pragma once

#include "ir/graph/selection.h"
#include "ir/shapes/shapes.h"

#define SELECTOR_PROPERTIES "input|output|param|unknown|dynamic|foldable|dead"

/* A pattern may match nothing, but a name or an id that does not exist is an error. */
struct selection *selector_apply(const struct graph *graph, struct shapes *shapes, const char *text,
				 GError **err);
/* For a selector that matched nothing: "; did you mean ...?" or an empty string. Free it. */
char *selector_hint(const struct graph *graph, const char *text);
/* The ids of the scopes that a scope: selector names, with those inside them. */
struct bitset *selector_scopes(const struct graph *graph, const char *pattern);
