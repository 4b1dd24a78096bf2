/* Opens TorchScript. libtorch compiles the file's code in the worker, and describes it to us. */
#pragma once

#include "ir/formats/open.h"

bool torchscript_read(struct graph *graph, const struct data_file *file,
		      struct open_options options, GError **err);
