/* Conditions on sizes: simplifying them, solving them and writing them down. */
#pragma once

#include "ir/shapes/shapes.h"
#include "ir/shapes/solve/size_set.h"

struct relation {
	enum demand_kind kind;
	dim_t a, b;
};

enum truth {
	TRUTH_NEVER,
	TRUTH_UNDECIDED,
	TRUTH_ALWAYS
};

/* As far as the algebra's proofs go. */
enum truth relation_truth(struct relation relation);
/* Appends plainer relations that together say the same; none if it always holds. */
void relation_simplify(struct relation relation, GArray *relations);
/* True only if `b` holds wherever `a` does. */
bool relation_implies(struct relation a, struct relation b);
/* Whether a size may be 1 while the one it is broadcast with is not; false is certain. */
bool stretches_alone(dim_t size, dim_t other);
/* Either side may come out unknown. */
struct relation relation_substitute(struct relation relation,
				    dim_t (*replace)(dim_t symbol, void *data), void *data);
/* A new array of dim_t. */
GArray *relation_symbols(struct relation relation);
/* Appends a Python expression. */
void relation_format(GString *text, struct relation relation);

/*
 * Exactly the sizes of its only symbol at which it holds, or divides by zero. NULL if they follow
 * no pattern that is short enough to find.
 */
struct size_set *relation_solve(struct relation relation, dim_t symbol);

/* All the sizes that a symbol may take. */
static inline struct size_set *symbol_sizes(dim_t symbol)
{
	return size_set_range(dim_lower_bound(symbol), dim_upper_bound(symbol));
}
