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

struct attr_copier {
	/* What a reference stands for, or NULL to leave it out. Without this, all are kept. */
	const struct attr *(*resolve)(void *data, const struct attr *attr);
	struct block *(*copy_block)(void *data, const struct block *old, struct node *owner);
	void *data;
};

/* Gives a new node the attributes of an old one, with blocks of its own. */
void node_copy_attrs(struct graph *graph, const struct node *old, struct node *node,
		     struct attr_copier copier);
