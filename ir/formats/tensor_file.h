/* Files that hold one tensor: NumPy's .npy, and ONNX's .pb. */
#pragma once

#include "ir/graph/arena.h"
#include "ir/graph/type.h"

/* The element type and shape of the file's tensor, made in the arena. */
const struct type *tensor_file_type(const char *path, struct arena *arena, GError **err);
