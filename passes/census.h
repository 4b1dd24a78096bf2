/* Counts of what a model holds, in all and by module scope. Nested blocks count. */
#pragma once

#include "ir/graph/graph.h"

struct op_count {
	const char *name;
	uint64_t count;
};

typedef struct census {
	uint64_t nodes, nested_nodes, functions;
	uint64_t weights, parameters, parameter_bytes; /* tensors, their elements, their size */
	uint64_t constant_bytes;                       /* in Constant nodes */
	GArray *ops;                                   /* struct op_count, commonest first */
} Census;

struct census census_take(const struct graph *graph);
void census_clear(struct census *census);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Census, census_clear)

/* With all the scopes inside it. A shared weight counts where it is first used. */
struct scope_count {
	const struct scope *scope;
	uint64_t nodes, parameters;
};

/* Tree order: each scope is followed by its children, and NULL comes last. */
int scope_compare(const struct scope *a, const struct scope *b);

/* The scopes that hold nodes, each followed by its children. Free the array. */
GArray *census_scopes(const struct graph *graph);
