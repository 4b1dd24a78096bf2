/* Where in the Python source a node comes from. */
#pragma once

#include "ir/graph/graph.h"

/*
 * "FILE:LINE" in the user's code or, failing that, in PyTorch's. Free it. NULL if the model does
 * not say.
 */
char *node_source(const struct node *node);

/*
 * The place that matters in a Python stack trace: the innermost outside PyTorch's own code, where
 * every Linear is the same line. NULL if it names none.
 */
char *source_in_trace(const char *trace);
bool source_is_in_torch(const char *file);
