/* Reads the files that hold data: NumPy's .npy and .npz, and ONNX's .pb. */
#pragma once

#include "ir/formats/archive.h"
#include "ir/graph/tensor.h"

/*
 * These copy the tensor into the arena, so the file may change afterwards. `wanted` may be unknown;
 * it only says what NumPy's bare bytes stand for.
 */
const struct tensor *tensor_file_read(const char *path, enum dtype wanted, struct arena *arena,
				      GError **err);
/* The error does not name the file. */
const struct tensor *npz_member_read(struct archive *archive, const struct member *member,
				     enum dtype wanted, struct arena *arena, GError **err);
