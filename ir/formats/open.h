/* Opens a model of any format. */
#pragma once

#include "ir/graph/graph.h"

struct engines;

/* All of these may be NULL. */
struct open_options {
	struct engines *engines; /* TorchScript is read through libtorch */
	const char *method;      /* of a TorchScript module, in place of `forward` */
	const char *weights;     /* of a Paddle program: the combined file, or a folder of files */
};

/* NULL, with one line that names the file and the cause, if it holds no model that we can read. */
struct graph *graph_open(const char *path, struct open_options options, GError **err);
