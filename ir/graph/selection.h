/* Some of a graph's nodes and values. A command takes whichever of the two it wants. */
#pragma once

#include "ir/graph/bitset.h"
#include "ir/graph/graph.h"

typedef struct selection {
	const struct graph *graph;
	struct bitset *nodes, *values;
	bool is_of_values; /* it was made by choosing values, so a count of it counts those */
} Selection;

struct selection *selection_new(const struct graph *graph);
struct selection *selection_of_all(const struct graph *graph);
void selection_free(struct selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* With its outputs. */
void selection_add_node(struct selection *selection, const struct node *node);
/* With its producer. */
void selection_add_value(struct selection *selection, const struct value *value);
void selection_unite(struct selection *selection, const struct selection *other);
void selection_intersect(struct selection *selection, const struct selection *other);
void selection_invert(struct selection *selection);
bool selection_is_empty(const struct selection *selection);

/* The ids of its nodes, and of those in their blocks. */
struct bitset *selection_with_nested_nodes(const struct selection *selection);
/* In program order. Free the arrays. */
GPtrArray *selection_nodes(const struct selection *selection);
GPtrArray *selection_values(const struct selection *selection);
