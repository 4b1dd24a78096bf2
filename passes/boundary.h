/* What crosses the edge of a set of nodes. A node's blocks are inside with it. */
#pragma once

#include "ir/graph/selection.h"

typedef struct boundary {
	GPtrArray *inputs, *parameters; /* read inside and defined outside, in order of first use */
	GPtrArray *outputs;             /* made inside, and used outside or returned */
} Boundary;

struct boundary boundary_find(const struct selection *selection);
void boundary_clear(struct boundary *boundary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Boundary, boundary_clear)

/* Whether it has one of these ids, or lies in a block of a node that has. */
bool node_is_inside(const struct bitset *nodes, const struct node *node);
