/* Writes a PyTorch graph, whichever format it came from, as TorchScript. */
#pragma once

#include "ir/engines/engines.h"
#include "ir/formats/draft.h"
#include "ir/graph/graph.h"

/* libtorch fills the draft, which must be empty, in the worker. */
bool torchscript_write(const struct graph *graph, struct engines *engines, struct draft *draft,
		       GError **err);
