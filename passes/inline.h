/*
 * Puts a copy of a block in the place of the node that runs it: an If's branch, a call's function.
 */
#pragma once

#include "passes/rewriter.h"

/* The state of one sweep, as a pass's `begin` and `end`. */
void *inliner_new(struct rewriter *rw);
void inliner_free(void *data);

/* False if it has a cycle or a dangling name, or does not fit the node's inputs and outputs. */
bool can_inline(const struct rewriter *rw, const struct node *node, const struct block *block);
/* The node must be the one in hand. Its outputs keep their names. */
void inline_block(struct rewriter *rw, struct node *node, const struct block *block);

/* For PyTorch's blocks, which no other node shares: their nodes are moved, and keep their ids. */
void move_out_block(struct rewriter *rw, struct node *node, struct block *block);
