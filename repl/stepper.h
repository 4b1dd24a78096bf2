/* Moves through the rewrites of an open change, and stops where breakpoints say. */
#pragma once

#include "repl/repl.h"
#include "views/history.h"

struct breakpoint {
	unsigned number;
	char *text;
	bool at_pass;
	uint64_t hits;

	/* What the selector meant when it was given, and before and after the pass in `run`. */
	struct selection *given, *before, *after;
	guint run;
	/* And what it means to a run of the model. */
	struct selection *in_run;
	struct history_mark in_run_at;

	/* Of a watch, which has no selection. */
	unsigned alarm; /* enum alarm */
	double limit;
};

struct stepper *stepper_new(struct repl *repl);
void stepper_free(struct stepper *stepper);

/* "run", or the first word of the paused plan; NULL if nothing is paused. */
const char *stepper_paused_in(const struct stepper *stepper);
bool stepper_check_idle(const struct stepper *stepper, GError **err);
bool stepper_check_paused(const struct stepper *stepper, GError **err);
/* The reason is NULL once the change is finished. */
struct stop stepper_where(const struct stepper *stepper);

/* Takes over the history's open change, and goes back to its start if it may pause. */
void stepper_start(struct stepper *stepper, const char *name, bool pauses);

enum stride {
	STRIDE_REWRITES,
	STRIDE_PASS,
	STRIDE_ALL,
};

/*
 * Goes on until the stride ends or a breakpoint is hit. At the end the change is committed or, if
 * its last pass failed, abandoned with that error.
 */
bool stepper_advance(struct stepper *stepper, enum stride stride, uint64_t count, GError **err);
/* Within the paused change. */
void stepper_go_back(struct stepper *stepper, guint count);
void stepper_abort(struct stepper *stepper);

/* Of struct breakpoint, by number. */
const GPtrArray *stepper_breakpoints(const struct stepper *stepper);
const struct breakpoint *stepper_break(struct stepper *stepper, const char *text, GError **err);
/* Takes nan, inf or a magnitude. */
const struct breakpoint *stepper_watch(struct stepper *stepper, const char *text, GError **err);
void stepper_delete(struct stepper *stepper, guint index);
