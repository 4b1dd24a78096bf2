/* Keeps a graph alive for those who borrow its tensors, attributes and notes. */
#pragma once

#include "ir/graph/graph.h"

/* The graph then outlasts one more graph_free. */
struct graph *graph_ref(struct graph *graph);
/* The lender outlasts the graph. */
void graph_borrow(struct graph *graph, struct graph *lender);
