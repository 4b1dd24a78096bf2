/* Going through a node's block, once or until what is known of its values holds in every round. */
#pragma once

#include "ir/shapes/join.h"

struct body {
	const struct block *block;
	struct place place;
	const struct fact **args, **results;
	int n_args;
	int n_changed;    /* what a loop changes in place follows its arguments and its results */
	bool has_clashed; /* so later passes need not report the same again */

	/* Results from `first_result` on are the next round's arguments from `first_arg` on. */
	int first_arg, first_result, n_carried;

	/* After body_settle. */
	const struct fact **invariants; /* of the carried values, before and after each round */
	struct locals locals;
	guint first_finding;
};

/* Finds the block in an attribute, and refuses one with other counts of inputs and results. */
bool body_open(struct infer *cx, struct body *body, const char *name, int n_args, int n_results);
/* Infers it for `args`, in which unknown sizes are first given fresh symbols. */
void body_run(struct infer *cx, struct body *body);
/*
 * The same, but records only the first clash, and leaves the facts of its values to a later pass.
 */
void body_try(struct infer *cx, struct body *body);
/*
 * Widens the carried arguments until they hold in every round; the others must do so already.
 * Symbols made since `locals.from` count as differing from round to round.
 */
void body_settle(struct infer *cx, struct body *body);
/* Keeps of the last pass's demands those that are the model's: none, unless it surely runs. */
void body_close(struct infer *cx, struct body *body, bool surely_runs);

/* What holds of this result in every round. */
const struct fact *body_result(struct infer *cx, const struct body *body, int index);
/* A carried value after so many rounds. */
const struct fact *body_final(struct infer *cx, const struct body *body, int index,
			      const struct fact *initial, dim_t rounds);

/* States an output, with fresh symbols for the sizes and the length that are not known. */
bool output_with_fresh_sizes(struct infer *cx, int index, const struct fact *fact);

/* For either format's If. These state its outputs. */
bool branch_run_decided(struct infer *cx, struct body *taken, struct body *other);
void branch_output_either(struct infer *cx, int index, dim_t condition, const struct fact *if_true,
			  const struct fact *if_false);

/* The model still runs on inputs that take the other branch, so a clash is at most a warning. */
void branch_excuse_clashes(struct infer *cx, guint first_finding, const char *branch,
			   bool may_be_taken);
