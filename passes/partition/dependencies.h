/* What must run before what, among the nodes of the main block. */
#pragma once

#include "ir/graph/aliases.h"

/*
 * The vertices are the nodes in their order, so every edge leads to a later vertex. Edges follow
 * the data, and in a PyTorch graph also keep writes in place, random numbers and effects in order.
 * Nodes that lie in a cycle are tied together, so that they stay side by side.
 */
typedef struct dependencies {
	uint32_t count;
	struct node **nodes;
	uint32_t *starts;  /* of each vertex's sources, and one more for the end */
	uint32_t *sources; /* may repeat */
} Dependencies;

/* `aliases` is NULL unless the graph is PyTorch's. */
struct dependencies dependencies_find(const struct graph *graph, const struct aliases *aliases);
void dependencies_clear(struct dependencies *dependencies);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dependencies, dependencies_clear)

#define for_each_source(each, dependencies, vertex)                                                \
	for (const uint32_t *each = (dependencies)->sources + (dependencies)->starts[vertex];      \
	     each < (dependencies)->sources + (dependencies)->starts[(vertex) + 1]; each++)
