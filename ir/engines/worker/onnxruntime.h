/*
 * ONNX Runtime as an engine. A kernel's code is a record: `model`, an ONNX model whose graph may
 * lack inputs and weights; `inputs` and `outputs`, their names; `typed`, for each input whether the
 * model declares it; and `weights`, a dict of the tensors that are to become its initializers.
 * Its optimizer is off unless `optimized` is set.
 */
#pragma once

#include "ir/engines/engine_api.h"

/* NULL if the library is not ONNX Runtime. */
const struct engine_api *onnxruntime_engine(void *library);
