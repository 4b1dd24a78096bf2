/* The edits that rewrites of PyTorch graphs make; see ir/graph/torch.h for the conventions. */
#pragma once

#include "ir/graph/effects.h"
#include "passes/pass.h"

const struct declaration *rw_declaration(struct rewriter *rw, const struct type *type);

/*
 * Adds a node with one output before `user`, which may be a block's `ret`, in its scope and with
 * its source. A NULL `output` makes a new value, which the caller declares.
 */
struct value *rw_add_torch_node(struct rewriter *rw, const struct node *user, const char *op,
				struct value_list inputs, struct attr_list attrs,
				struct value *output);
/* Sets the argument with this place and name in the op's schema, which the node must have. */
void rw_set_argument(struct rewriter *rw, struct node *node, uint32_t place, const char *name,
		     struct literal literal, const char *spelling);

/* Gives the literal with each leaf mapped; it is the same one if no leaf has changed. */
const struct literal *rw_map_literal(struct rewriter *rw, const struct literal *literal,
				     bool (*map)(struct rewriter *rw, struct literal *leaf));
/* The same for each literal attribute of the node. True if any has changed. */
bool rw_map_literals(struct rewriter *rw, struct node *node,
		     bool (*map)(struct rewriter *rw, struct literal *leaf));
