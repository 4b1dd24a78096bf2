/* Puts a new graph together from parts of others. Nothing here goes through the journal. */
#pragma once

#include "ir/graph/lists.h"

/* The same op in another graph, at this version of its domain. */
const struct op_type *op_type_copy(struct graph *into, const struct op_type *type, int opset);
/* Links a node whose inputs and outputs are set. `before` is NULL for the end of the block. */
void place_node(struct node *node, struct block *block, struct node *before);
/* A new node with one new output, which it gives. The attributes are copied. */
struct value *append_op(struct graph *graph, const struct op_type *type, struct value_list inputs,
			struct attr_list attrs);
void declare_type(struct graph *graph, struct value *value, const struct type *type);

/*
 * The wish, or else the wish with the separator and a number after it, in the graph's arena. It is
 * added to `taken`, which says of each name how often it has been wished for again.
 */
const char *claim_free_name(struct graph *graph, GHashTable *taken, const char *wish,
			    char separator);
