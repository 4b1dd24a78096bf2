/* Which input sizes a model accepts, and which node demands each condition. */
#pragma once

#include "ir/shapes/shapes.h"

struct constraint {
	GArray *symbols; /* of dim_t */
	char *condition; /* a Python expression */
	const struct node *node;
	char *reason;      /* what that node compares */
	GPtrArray *others; /* the nodes whose demands combine with its own to give the condition */
	bool conflicts;    /* no size meets both it and the rest */
	int rank;          /* the stronger the lower */
};

typedef struct constraints {
	GArray *list; /* of struct constraint, strongest first */
	GArray *free; /* of dim_t: the unbound input symbols that no constraint mentions */
	bool contradictory;
	size_t left_out;  /* distinct demands on sizes that the data decides */
	size_t unchecked; /* nodes that fail or lose a shape, and so may hide demands */
} Constraints;

/* NULL after Ctrl-C. */
struct constraints *constraints_find(const struct graph *graph, struct shapes *shapes,
				     GError **err);
void constraints_free(struct constraints *constraints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Constraints, constraints_free)
