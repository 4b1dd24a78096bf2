/* Where a dimension comes from: the steps that make it, back to inputs, weights and constants. */
#pragma once

#include "passes/why/probe.h"

/* One part of one value. */
struct slot {
	const struct invocation *invocation;
	const struct value *value;
	int part;
};

/* Of a step's sources, the one whose origin comes last here is its main one. */
enum step_kind {
	STEP_CHANGE, /* the only kind that is never an origin */
	STEP_OP,     /* the op's definition fixes it, as Unsqueeze does its 1 */
	STEP_CONSTANT,
	STEP_ATTRIBUTE,
	STEP_WEIGHT,
	STEP_UNTRACED,
	STEP_MEASURED, /* inference had nothing, and a run has shown it */
	STEP_DECLARED, /* inference had nothing, and the file's word is taken */
	STEP_INPUT,
	STEP_DATA,
	STEP_LOST,
};

struct trail {
	const struct step *step;
	uint64_t passed; /* nodes after the step that pass the size on as it is */
};

struct step {
	enum step_kind kind;
	struct slot slot;
	struct part part;
	struct element size;
	const struct node *node; /* NULL for an input, a weight and a dangling name */
	const char *reason;      /* may be NULL */
	int n_settings, n_sources;
	const struct setting *settings;
	const struct trail *sources; /* the main one first */

	/*
	 * Of the line of main sources that leads here: its start, its steps and the nodes between.
	 */
	const struct step *origin;
	uint64_t length, passed;
};

typedef struct tracer Tracer;

/* Valid until an edit. */
struct tracer *tracer_new(const struct graph *graph, struct shapes *shapes);
void tracer_free(struct tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* `part` is numbered as in part.h. The trail has no step after Ctrl-C. */
struct trail trace(struct tracer *tracer, const struct value *value, int part);
/* A fixed 0, 1 or -1, such as a slice's start or a Reshape's open axis. It explains little. */
bool step_is_trivial(const struct step *step);
