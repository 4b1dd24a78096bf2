/* Making and reading constant tensors. */
#pragma once

#include "ir/graph/arena.h"
#include "ir/graph/data_file.h"
#include "ir/graph/tensor_data.h"

/* For sizes from a file. -1 if one is negative, or if those other than 0 pass MAX_ELEMENTS. */
int64_t checked_element_count(const int64_t *dims, size_t rank);

/* A tensor in memory; `dims` and `data` are copied. */
struct tensor *tensor_new(struct arena *arena, enum dtype dtype, int rank, const int64_t *dims,
			  const void *data);

/* The size of the elements once unpacked; for strings, of their text. */
uint64_t tensor_bytes(const struct tensor *tensor);
/* False when the data is defective or its file is missing. */
bool tensor_is_readable(const struct tensor *tensor);
/* The packed little-endian elements of any tensor but one of strings. */
GBytes *tensor_read(const struct tensor *tensor, GError **err);
