/* What the passes of `simplify` do in a PyTorch graph. Each is written as a pass's `rewrite`. */
#pragma once

#include "ir/graph/torch.h"
#include "passes/pass.h"

/* Makes constants of the numbers, lists of numbers, strings and Nones that inference knows. */
const char *torch_fold_known(struct rewriter *rw, struct node *node);
/* The same for a node that reads only constants and weights. */
const char *torch_fold_constant(struct rewriter *rw, struct node *node);
const char *torch_fold_if(struct rewriter *rw, struct node *node);
const char *torch_eliminate_no_op(struct rewriter *rw, struct node *node);
const char *torch_merge_sequences(struct rewriter *rw, struct node *node);
/* Drops the outputs of a node with blocks that nothing reads. */
const char *torch_drop_results(struct rewriter *rw, struct node *node);

/* Whether another node with the same arguments gives the same, and may stand for it. */
bool torch_is_repeatable(struct rewriter *rw, const struct node *node);
