/* Where a run has stopped, and what it gave. These ask the run for the shapes that it holds. */
#pragma once

#include "ir/engines/run.h"
#include "views/out.h"

struct run_report {
	const struct graph *graph;
	struct run *run;
	bool is_paused;
	unsigned breakpoint; /* or watch, that has stopped it; 0 for none */

	/* What a step has just done. */
	uint64_t n_run;
	const struct scope *over;
	const struct node *shown;
};

bool view_run(struct out *out, struct run_report report, GError **err);
/* For `where`: the node in hand with its inputs, its modules, its source line and its loops. */
bool view_run_place(struct out *out, struct run_report report, GError **err);
