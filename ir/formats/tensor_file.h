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

enum numpy_kind {
	NUMPY_NONE,
	NUMPY_ARRAY,
	NUMPY_ARCHIVE,
};

/* By what the file holds, whatever its name is. */
enum numpy_kind numpy_file_kind(const char *path);

/* The member for the array of this name; NULL if there is none. */
const struct member *npz_find(const struct archive *archive, const char *name);
/* The name that NumPy gives its array. */
const char *npz_member_name(const struct member *member, struct arena *arena);
/* The error does not name the file. */
const struct tensor *npz_member_read(struct archive *archive, const struct member *member,
				     enum dtype wanted, struct arena *arena, GError **err);
