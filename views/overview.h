/* The model as a whole. */
#pragma once

#include "ir/shapes/shapes.h"
#include "views/out.h"

/* The path that it was loaded from; borrowed. */
const char *model_path(const struct graph *graph);
/* One line: resnet18.onnx: ONNX opset 17, 65 nodes, 11.7 M parameters */
void view_banner(struct out *out, const struct graph *graph);
void view_info(struct out *out, const struct graph *graph, struct shapes *shapes);
/* The inputs that the user feeds, and the sizes bound to their symbols. */
void view_inputs(struct out *out, const struct graph *graph, struct shapes *shapes);
/* The count of nodes, the inputs and the outputs. */
void view_interface(struct out *out, const struct graph *graph, struct shapes *shapes);
/* `counts` is from census_scopes. A depth of 0 asks for as much as is easy to read. */
void view_scopes(struct out *out, const GArray *counts, uint64_t depth);
