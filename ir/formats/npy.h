/* NumPy's encoding of one array. Errors do not name the file. */
#pragma once

#include "ir/graph/tensor.h"

#define NPY_MAGIC "\x93NUMPY"

/*
 * The array as a tensor in the arena. NumPy saves bfloat16 and its like as bare bytes; those are
 * taken for `wanted` if their size fits it, and otherwise refused.
 */
const struct tensor *npy_decode(GBytes *bytes, enum dtype wanted, struct arena *arena,
				GError **err);

/* The file is the one followed by the other. */
typedef struct npy_parts {
	GBytes *header, *elements;
} NpyParts;

bool npy_encode(const struct tensor *tensor, struct npy_parts *parts, GError **err);
void npy_parts_clear(struct npy_parts *parts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NpyParts, npy_parts_clear)

/* False for a type that only ml_dtypes knows, which is saved as bare bytes. */
bool npy_has_dtype(enum dtype dtype);
