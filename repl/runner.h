/* The run that is paused, or the inputs of the last one: where commands get the data of values. */
#pragma once

#include "ir/engines/run.h"
#include "passes/value_visitor.h"
#include "repl/stepper.h"

/*
 * Hands over each of the values, one at a time and in no fixed order. A weight comes from its file
 * with no engine, and a value that a paused run holds comes from there. The others are computed
 * from the last run's inputs, or from new ones if there was no run.
 */
bool runner_visit(struct repl *repl, const GPtrArray *values, value_visitor visit, void *context,
		  GError **err);
/* Whether runner_visit needs no new run for this value. */
bool runner_holds(struct repl *repl, const struct value *value);
/* Whether runner_visit takes it from the run, as it is there now. */
bool runner_has_in_hand(struct repl *repl, const struct value *value);
/* Whether a run has been made or is paused, so that the user has chosen inputs. */
bool runner_has_run(const struct repl *repl);

/* The node that a paused run will compute next; NULL if no run is paused. */
const struct node *runner_paused_at(const struct repl *repl);
/* Whether a run would stop before this node. */
bool runner_breaks_at(struct repl *repl, const struct node *node);

/* A recording has begun, and follows a paused run from here on. */
void runner_begin_recording(struct repl *repl);
/* Whether the recording has followed the last run, and the graph is still as it was then. */
bool runner_is_recorded(const struct repl *repl);

/* For the commands that start and move a run. */

struct runner *runner_new(void);
void runner_free(struct runner *runner);

struct run_start {
	const char *archive; /* may be NULL */
	uint64_t seed;
	bool pauses; /* before the first node */
};

/* These two go on until the run ends or is stopped, and write the answer. */
bool runner_start(struct repl *repl, struct run_start start, GError **err);
bool runner_advance(struct repl *repl, enum stride stride, uint64_t count, GError **err);
void runner_abort(struct repl *repl);
bool runner_where(struct repl *repl, GError **err);

/* The last run's inputs while they fit the graph, and otherwise new ones. */
const struct feed *runner_feed(struct repl *repl, GError **err);
/* The same for the first of the samples given to `input`, whatever file the last run took. */
const struct feed *runner_sampled_feed(struct repl *repl, GError **err);
/* New inputs for the second sample, with other sizes than `first` where they are left open. */
struct feed *runner_second_feed(struct repl *repl, const struct feed *first, GError **err);
/* The file and the seed that the last run was given; the file is borrowed. */
struct run_start runner_last_start(const struct repl *repl);
/* Makes them those of the commands that take the last run's inputs. */
void runner_assume_start(struct repl *repl, struct run_start start);
/* Tells the user that the last run's file is not used. */
void runner_note_unfit_archive(struct repl *repl);
/* The last run's inputs while they fit the graph; otherwise NULL. */
const struct feed *runner_last_feed(const struct repl *repl);
/* Where a paused run stands; NULL if none is paused. */
const struct run_state *runner_paused_state(const struct repl *repl);
/* New engines if another run on the session's would disturb the paused one; otherwise NULL. */
struct engines *runner_spare_engines(const struct repl *repl);
/* A request for a run of the graph as it is now. */
struct run_request runner_request(struct repl *repl, const struct feed *feed, enum run_grain grain);
/* Passes on what the engine or the model has printed. */
void runner_relay_output(struct repl *repl, struct run *run);
