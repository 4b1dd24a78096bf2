/* What the solver has found, and how that is stated as constraints. */
#pragma once

#include "passes/constraints.h"

#include "ir/shapes/solve/relation.h"

struct need {
	struct relation relation;
	const struct demand *demand;
	bool unsolvable;
};

/* A need that ruled out some sizes of a symbol. */
struct narrowing {
	struct need need;
	struct size_set *alone, *so_far;
};

struct variable {
	dim_t symbol;
	dim_t narrowed; /* a symbol of the same name with the tighter bounds, or the only size */
	struct size_set *all;
	GArray *narrowings;
};

static inline const struct narrowing *narrowing_at(const struct variable *variable, guint index)
{
	return &g_array_index(variable->narrowings, struct narrowing, index);
}

static inline const struct size_set *sizes_of(const struct variable *variable)
{
	guint count = variable->narrowings->len;

	return count ? narrowing_at(variable, count - 1)->so_far : variable->all;
}

static inline struct relation relation_of(const struct demand *demand)
{
	return (struct relation){ demand->kind, demand->a, demand->b };
}

/* The need as it stands. The result is valid until the next constraint is stated. */
struct constraint *state_raw(struct constraints *result, const struct need *need);
/* Only the first conflict is stated, since later ones may be its echoes. `alone` may be NULL. */
void state_conflict(struct constraints *result, const struct need *need, dim_t symbol,
		    const struct size_set *alone);
/* For a variable that has been narrowed. */
void state_variable(struct constraints *result, const struct variable *variable);
