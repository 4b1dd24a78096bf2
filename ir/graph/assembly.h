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

/* What tells one kind of copying from another. Each function is given `data`. */
struct copying {
	struct graph *into;
	void *data;
	/* A new input or param of the block. */
	struct value *(*define)(void *data, const struct value *old, struct block *block);
	/* What stands for an old value where the block reads it. */
	struct value *(*read)(void *data, const struct value *old, struct block *block);
	void (*append)(void *data, const struct node *old, struct block *block);
	/* What a reference stands for, or NULL to leave it out. Without this, all are kept. */
	const struct attr *(*resolve)(void *data, const struct attr *attr);
	struct function *function; /* that the new blocks are part of; or NULL */
	bool stays_unlinked;       /* since an edit will insert the copy */
};

/* Fills `block`, which is empty, with copies of all that the old one holds. */
void block_copy(const struct copying *copying, const struct block *old, struct block *block);
/* Gives a new node the attributes of an old one, with blocks of its own. */
void node_copy_attrs(const struct copying *copying, const struct node *old, struct node *node);
/* NULL if the function has no default for it. */
const struct attr *function_default(const struct function *function, const char *name);
