/* What passes and edits have done, and where a paused one stands. */
#pragma once

#include "passes/events.h"
#include "views/out.h"

struct stop {
	const char *reason; /* "step" or "breakpoint"; NULL when nothing is paused */
	const struct change *change;
	guint run;
	unsigned breakpoint;
};

/*
 * The answer of a command that moved within `change`: the rewrites from `shown_from` up to where it
 * is now, and then where it has stopped or, if it is finished, its summary.
 */
void view_progress(struct out *out, struct graph *graph, const struct change *change,
		   guint shown_from, struct stop stop);
void view_where(struct out *out, struct stop stop);
void view_history(struct out *out, const struct history *history);

/* `events` is from events_find. */
void view_events(struct out *out, const struct history *history, const GArray *events);
