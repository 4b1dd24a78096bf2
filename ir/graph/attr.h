/* A node's attribute. Attributes never change: an edit gives the node new ones. */
#pragma once

#include "ir/graph/literals.h"
#include "ir/graph/type.h"

enum attr_kind {
	ATTR_NONE,
	ATTR_INT,
	ATTR_FLOAT,
	ATTR_STRING,
	ATTR_TENSOR,
	ATTR_BLOCK,
	ATTR_TYPE,
	ATTR_LITERAL, /* one, and never a list of them; see torch.h */
};

struct attr {
	const char *name;
	enum attr_kind kind;
	bool is_list;
	uint32_t count; /* 1 for a single item; 0 for a reference */
	union {
		const int64_t *ints;
		const float *floats;
		const struct blob *strings;
		const struct tensor *const *tensors;
		struct block *const *blocks;
		const struct type *const *types;
		const struct literal *literal;
	};
	const char *reference; /* in a function's body: the caller's attribute that it stands for */
	int source_kind; /* the format's own code for the kind; 0 for an attribute made later */
	const struct notes *notes;
};
