/* One move backwards from a slot: what happens to it at the place where its value is defined. */
#pragma once

#include "passes/why.h"

struct source {
	struct slot slot;
	uint32_t cancels; /* see struct cause */
};

struct lead {
	bool passes; /* its one source; then the rest is not set */
	enum step_kind kind;
	const struct node *node; /* NULL where a block or a call takes an argument */
	const char *reason;
	const struct dependence *dependence; /* may be NULL */
};

/* What is kept for each value on the way. */
struct visit {
	const struct fact *fact;
	struct subject *subject; /* NULL until needed */
	struct trail trails[];   /* by part */
};

struct tracer {
	struct shapes *shapes;
	struct invocations *invocations;
	struct prober *prober;
	struct visit **visits;     /* of the model's own values, by id */
	GHashTable *visits_within; /* invocation -> value -> visit */
	GArray *stack;             /* struct pending */
	GArray *sources;           /* struct source, of the latest lead */
	struct arena arena;
};

struct visit *visit_of(struct tracer *tracer, const struct invocation *invocation,
		       const struct value *value);
/* Also fills in the tracer's sources. */
struct lead find_lead(struct tracer *tracer, struct slot slot);
