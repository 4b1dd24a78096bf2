/*
 * ONNX Runtime runs a backward Slice whose end is the largest integer down to the first element.
 * But when it loads a model it infers that such a Slice is empty, as the specification has it, so
 * a rewrite that lets it see the bounds or the size could leave a model that does not load.
 */
#pragma once

#include "passes/pass.h"

/* A rewrite, as in pass.h, that gives the Slice an end which both read in the same way. */
const char *restate_open_ends(struct rewriter *rw, struct node *slice);
