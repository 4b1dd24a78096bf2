/* Stored tensors in another float type: float from half and bfloat16, or half from float. */
#pragma once

#include "passes/rewriter.h"

/* Whether this type, which may be any number from a file, is one that turns into `to`. */
bool dtype_is_recast(int64_t dtype, enum dtype to);
/* The same tensor if its type is not. NULL, after failing the pass, if it cannot be read. */
const struct tensor *recast_tensor(struct rewriter *rw, const struct tensor *old, enum dtype to);
