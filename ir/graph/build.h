/* Making a graph. Readers may link what they make; everyone else attaches it through journal.h. */
#pragma once

#include "ir/graph/graph.h"

struct graph *graph_new(const char *format);
struct block *graph_new_block(struct graph *graph, struct node *owner, struct function *function);
/* A detached value; the name is copied. */
struct value *graph_new_value(struct graph *graph, const char *name);
/* A detached node whose inputs and outputs are all NULL; the name is copied. */
struct node *graph_new_node(struct graph *graph, const struct op_type *type, const char *name,
			    uint32_t n_in, uint32_t n_out);

/* Functions must be in `graph->functions` before the first op type that calls them is made. */
const struct op_type *graph_op_type(struct graph *graph, const char *domain, const char *name,
				    const char *overload, int opset);
/* The scope with this dotted path; NULL for an empty one. */
const struct scope *graph_scope(struct graph *graph, const char *path);

/* Gives the node a new list of inputs, all NULL. The old ones must not be linked. */
void node_allocate_inputs(struct graph *graph, struct node *node, uint32_t count);
void node_link_input(struct node *node, uint32_t index);
void node_unlink_input(struct node *node, uint32_t index);
/* Puts the node into the block's list, at the end if `before` is NULL. Uses are not touched. */
void block_link_node(struct block *block, struct node *node, struct node *before);
void block_unlink_node(struct node *node);

/* The nodes in topological order; those of cycles are also added to the set. Free the array. */
GPtrArray *block_order(const struct block *block, GHashTable *in_cycles);
/* Restores topological order with as few moves as it can, and marks the nodes of cycles. */
void block_sort(struct block *block);
