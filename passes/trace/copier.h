/* Copies nodes from one graph to another. An ONNX function's body takes the place of its call. */
#pragma once

#include "ir/graph/lists.h"

struct copier {
	struct graph *into;
	GHashTable *copies; /* by the old value: what stands for it now */
	/* For a value that has no copy yet. It may add nodes to the main block. */
	struct value *(*find)(const struct value *old, void *data);
	void *data;
	const struct call *call; /* whose function is in hand; or NULL */
};

/* Takes NULL. */
struct value *copier_read(struct copier *copier, const struct value *old);
/* Appends it to the block. The copy shares its attributes, notes and declarations. */
void copier_copy(struct copier *copier, const struct node *old, struct block *block);

/* The same op in another graph, at this version of its domain. */
const struct op_type *op_type_copy(struct graph *into, const struct op_type *type, int opset);
/* Links a node whose inputs and outputs are set. `before` is NULL for the end of the block. */
void place_node(struct node *node, struct block *block, struct node *before);
/* A new node with one new output, which it gives. The attributes are copied. */
struct value *append_op(struct graph *graph, const struct op_type *type, struct value_list inputs,
			struct attr_list attrs);
void declare_type(struct graph *graph, struct value *value, const struct type *type);
