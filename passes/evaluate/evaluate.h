/* Works out a node's outputs from constant inputs: elementwise arithmetic and data movement. */
#pragma once

#include "ir/graph/bounds.h"
#include "ir/graph/graph.h"

/* A tensor in memory. Its elements take at least a byte each. */
struct array {
	enum dtype dtype;
	int rank;
	int64_t dims[MAX_RANK];
	int64_t count;
	void *data;
};

/* Sets all but the data. False for a type or a size that the evaluator does not take. */
bool array_describe(struct array *array, enum dtype dtype, int rank, const int64_t *dims);

static inline int64_t array_bytes(const struct array *array)
{
	return array->count * (dtype_bits(array->dtype) / 8);
}

struct operation {
	const struct node *node;
	const struct array *const *in; /* NULL for one whose elements the op does not read */
	struct array *const *out;      /* described and zeroed; NonZero's has room for any result */
};

bool evaluator_knows(enum op op);
/* Whether the op gives its first input's bytes as they are. */
bool op_keeps_bytes(enum op op);
/* False if the node cannot run, or if runtimes need not agree on its result. */
bool evaluate(const struct operation *operation);
