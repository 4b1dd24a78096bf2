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
	TYPE_OPAQUE, /* holds no tensor that we follow: a string, a device, an object */
};

struct declared_dim {
	int64_t size;     /* negative for a dynamic dimension */
	const char *name; /* of a dynamic one, spelled as the file has it; may be NULL */
	int64_t min, max; /* the range that an input was exported for; 0 where there is no limit */
};

/* What the user gave `input` to run with. */
struct given_sample {
	const struct type *type;
	const struct tensor *data; /* NULL unless it was a file */
};

struct type {
	enum type_kind kind;
	enum dtype dtype; /* of a tensor's elements or a map's keys */
	int rank;         /* negative when no shape is declared */
	const struct declared_dim *dims;
	const struct type *element; /* of a sequence, an optional or a map; may be NULL */
	struct blob encoded;        /* as the file has it; empty for a type made later */

	/* As TorchScript annotates it, "int" or "List[Tensor]"; NULL for a tensor. */
	const char *spelling;
	/* Of a tuple, and of a list or dict that is an input of the model. May be NULL. */
	const struct type *const *members;
	const char *const *member_names; /* of a dict or a named tuple; otherwise NULL */
	uint32_t n_members;

	const struct given_sample *samples;
	uint32_t n_samples;
	const struct type *replaced;    /* what `input` has put this in the place of, or NULL */
	const struct literal *fallback; /* the default of an input that has one, or NULL */
};
