/* What a node of a PyTorch graph does besides giving its outputs. */
#pragma once

#include "ir/graph/torch.h"

enum write {
	WRITE_NONE,
	WRITE_DATA,  /* the elements of a tensor, or of each tensor in a list */
	WRITE_SHAPE, /* a tensor's shape too, or which members a list, a dict or an object has */
};

/* The paths that some prim::SetAttr sets, as a set of strings that the graph owns. */
GHashTable *torch_assigned_paths(const struct graph *graph);
/*
 * The number, string or None that the value surely is, or NULL. It looks through calls and decided
 * branches. A module's stored attribute counts only if `assigned` is given and lacks its path.
 */
const struct literal *value_literal(const struct value *value, GHashTable *assigned);
/* The blocks of an If or a prim::If, the one for True first. False if it lacks either. */
bool node_branches(const struct node *node, const struct block *branches[2]);
/* The branch of a prim::If that is surely taken, or NULL. */
const struct block *branch_taken(const struct node *node, GHashTable *assigned);

/* Whether it changes which members the list, dict or object at input 0 has. */
bool node_changes_container(const struct node *node);
/* What the node itself changes in this input. `assigned` may be NULL. */
enum write node_write(const struct node *node, uint32_t input, GHashTable *assigned);
/* Whether the node itself raises, prints or sets a mode of the engine. */
bool node_is_observable(const struct node *node);
/* Whether it or a node within it writes in place, raises, prints or sets state. */
bool node_has_effects(const struct node *node);

/* The named argument that holds this input; NULL for a positional one. */
const struct attr *torch_named_argument(const struct node *node, uint32_t input);
/* The place of the argument that holds this input, as the op table's traits count places. */
uint32_t torch_input_place(const struct node *node, uint32_t input);
/* The argument of a prim::CallMethod that an input of its body stands for, or NULL. */
const struct value *value_argument(const struct value *value);
/* Where it stands among its producer's outputs, or else among its block's inputs. */
uint32_t value_place(const struct value *value);
