/* The type that a file or the user declares for a value. Types never change. */
#pragma once

#include "ir/graph/dtype.h"
#include "ir/graph/notes.h"

enum type_kind {
	TYPE_UNKNOWN,
	TYPE_TENSOR,
	TYPE_SEQUENCE,
	TYPE_OPTIONAL,
	TYPE_MAP,
};

struct declared_dim {
	int64_t size;     /* negative for a dynamic dimension */
	const char *name; /* of a dynamic one, spelled as the file has it; may be NULL */
};

struct type {
	enum type_kind kind;
	enum dtype dtype; /* of a tensor's elements or a map's keys */
	int rank;         /* negative when no shape is declared */
	const struct declared_dim *dims;
	const struct type *element; /* of a sequence, an optional or a map; may be NULL */
	struct blob encoded;        /* as the file has it; empty for a type made later */
};
