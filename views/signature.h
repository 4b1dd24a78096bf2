/* What `info` adds for TorchScript, whose inputs have no shapes and whose result is one value. */
#pragma once

#include "ir/shapes/shapes.h"
#include "views/out.h"

/* The shapes and types that a trace was made with, for the inputs that `input` has not set. */
void print_traced_samples(struct out *out, const struct graph *graph);
/* The values that make up an output which is a tuple, a list or a dict. */
void print_output_members(struct out *out, const struct graph *graph, struct shapes *shapes);
