/* Everything that is wrong with a model, in one go. */
#pragma once

#include "ir/shapes/shapes.h"

/* The errors, then the warnings; each in the order of their nodes' ids. NULL after Ctrl-C. */
struct problems *check_model(const struct graph *graph, struct shapes *shapes);
guint count_errors(const struct problems *problems);
