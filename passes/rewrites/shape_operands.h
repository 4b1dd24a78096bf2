/* Computed sizes that an op reads, where a constant says the same at every input size. */
#pragma once

#include "passes/pass.h"

/* A rewrite, as in pass.h, for a Reshape, an Expand or a Slice. */
const char *make_operand_constant(struct rewriter *rw, struct node *node);
