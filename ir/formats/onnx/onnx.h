/* The ONNX format. */
#pragma once

#include "ir/graph/graph.h"

/* Fills an empty graph, which owns the file. After a failure the graph is fit only to be freed. */
bool onnx_read(struct graph *graph, const struct data_file *file, GError **err);
