/* Turns a Paddle program into an ONNX model, by putting each node's expansion in its place. */
#pragma once

#include "ir/shapes/shapes.h"

/* Values keep their names where those are unique. It borrows from `graph`, so free it first. */
struct graph *graph_convert_to_onnx(const struct graph *graph, struct shapes *shapes, GError **err);
