/* A constant tensor. Its bytes stay on disk unless they are few. Tensors never change. */
#pragma once

/* The libtorch shim reads this file too, so it includes no GLib. */
#include "ir/graph/dtype.h"
#include "ir/graph/notes.h"

enum tensor_storage {
	STORED_IN_MEMORY,  /* `data`: packed little-endian elements */
	STORED_IN_FILE,    /* the same bytes, in `file` at `offset` */
	STORED_AS_VARINTS, /* in `file` at `offset`: a protobuf varint for each element or byte */
	STORED_AS_STRINGS, /* `strings` */
	STORED_SPARSE,     /* `sparse_values` at `sparse_indices`, and zero elsewhere */
	STORED_STRIDED,    /* `strides` elements apart, in `file` at `offset` or else in `data` */
};

struct tensor {
	const char *name; /* as the file has it, or NULL */
	enum dtype dtype;
	int rank;
	const int64_t *dims;
	int64_t count; /* of elements */

	enum tensor_storage storage;
	const void *data;
	const struct data_file *file;
	uint64_t offset, length; /* `length` also measures `data`, and counts `strings` */
	const struct blob *strings;
	const struct tensor *sparse_values, *sparse_indices;
	const int64_t *strides;
	const char *defect; /* why the stored data cannot be right, or NULL */

	/* How the file encoded it, so that a save can do the same. */
	int source_dtype, source_field;
	const struct property *external; /* where it is, if outside the model's own file */
	size_t n_external;
	const struct tensor *ignored; /* data that the file holds as well, to no effect */
	const struct notes *notes;
};
