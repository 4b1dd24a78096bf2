/* Describes the nodes of a PyTorch graph to the libtorch shim. */
#pragma once

#include "ir/graph/graph.h"

/*
 * The `code` of a kernel for one node without blocks, which takes the node's inputs and gives its
 * outputs. It names no value, so that nodes which do the same share a kernel.
 */
struct literal torch_node_code(const struct node *node, struct arena *arena);
/*
 * A request for `serve` that comes before the graph's kernels are prepared, so that a new worker
 * has the classes and objects of its file; None if the graph needs none.
 */
struct literal torch_run_request(const struct graph *graph, struct arena *arena);

/* How the shim spells the type; None for NULL, or if it has no spelling. */
struct literal torch_annotation(const struct type *type);
/* Moves a RECORD to the arena, but not what its fields hold. */
struct literal torch_record(struct literal record, struct arena *arena);
