/* The answers of `let` and `trace`. */
#pragma once

#include "passes/recording.h"
#include "views/listing.h"

struct let_row {
	struct known_value known;
	const char *text; /* what it was given as */
};

/* Of struct let_row. */
void view_lets(struct out *out, const GArray *rows);

struct trace_state {
	bool is_recording;
	struct recording_census census;
	bool is_trace;    /* the graph */
	const char *done; /* what the command has just done, in place of the state; or NULL */
};

void view_trace_state(struct out *out, struct trace_state state);

struct trace_report {
	struct shapes *shapes; /* of the new graph */
	const struct trace *trace;
	uint64_t recorded;
	const struct graph *aside; /* may be NULL */
	bool has_edits_aside;
};

void view_trace(struct out *out, struct trace_report report);
/* One sentence. Free it. */
char *frozen_text(const struct frozen *frozen);
