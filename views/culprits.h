/* The answers of `bisect` and `reduce`. */
#pragma once

#include "passes/history.h"
#include "views/diff.h"

/* The rewrite that `history` lists as NUMBER.(INDEX + 1). */
struct history_point {
	guint number, index;
};

struct bisection_report {
	const struct history *history;
	guint rewrites, checks;

	/*
	 * Unless the check passes, these are set. There are several where states were untestable.
	 */
	const struct history_point *suspects;
	guint n_suspects;
	const struct diff *diff; /* that they make together */
	const char *failure;
};

void view_bisection(struct out *out, const struct bisection_report *report);

struct reduction_report {
	const struct graph *graph;
	uint64_t nodes_before;
	unsigned checks;

	/* Unless the check passes, these are set. */
	const char *failure, *file, *command;
	const char *inputs;  /* NULL if none could be made */
	const char *stopped; /* "interrupt", "time-limit", or NULL if the search came to its end */
};

void view_reduction(struct out *out, const struct reduction_report *report);
