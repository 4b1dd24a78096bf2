/* Puts a set of sizes into words. */
#pragma once

#include "ir/shapes/dim.h"
#include "ir/shapes/solve/size_set.h"

/* Strongest first. */
enum clause_kind {
	CLAUSE_VALUE,
	CLAUSE_PATTERN,
	CLAUSE_AT_MOST,
	CLAUSE_AT_LEAST
};

struct clause {
	enum clause_kind kind;
	char *condition;        /* a Python expression */
	struct size_set *sizes; /* those of the symbol's at which it holds */
};

/*
 * An array of struct clause that together hold for exactly the set, which is not empty; NULL if no
 * short ones do. `bounds` are known to hold, and are stated in place of tighter ones if that comes
 * to the same: n <= 512 beside n % 5 == 0, not n <= 510.
 */
GArray *size_clauses(dim_t symbol, const struct size_set *set, struct size_run bounds);
