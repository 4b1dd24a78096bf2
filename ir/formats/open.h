/* Opens a model of any format. */
#pragma once

#include "ir/graph/graph.h"

/* NULL, with one line that names the file and the cause, if it holds no model that we can read. */
struct graph *graph_open(const char *path, GError **err);
