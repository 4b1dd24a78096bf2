/* What runner.c, which moves a run, shares with runner_values.c, which looks into it. */
#pragma once

#include "repl/runner.h"

struct runner {
	/* The last run's inputs, and what the graph said of its own when they were chosen. */
	char *archive;
	uint64_t seed;
	struct feed *feed;
	GPtrArray *declarations;
	const struct binding *bindings;

	/* Paused; or finished, and then it still holds the outputs. */
	struct run *run;
	struct history_mark made_at;
	bool is_paused;
	uint64_t recorded_in; /* the number of the recording that follows it, or 0 */
	unsigned hit;         /* the number of the breakpoint or watch that it is paused at, or 0 */
};

/* The run, unless the graph has changed since or its worker has ended. */
struct run *runner_current(const struct repl *repl);
