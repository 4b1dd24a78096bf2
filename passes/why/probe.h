/*
 * Finds what a part of a node's output depends on by experiment: the node's shape rule is applied
 * with one part of one input replaced, and the output is watched. Equal numbers prove nothing.
 */
#pragma once

#include "ir/shapes/invocation.h"
#include "passes/why/part.h"

enum {
	MAX_CANCELLING = 32
};

struct cause {
	uint32_t input;
	int part;
	uint32_t cancels; /* a bit for each later cause with which it has no effect */
};

/* An item of an attribute that has a say. */
struct setting {
	const char *name;
	double number;
};

enum verdict {
	VERDICT_PASSES,   /* its one cause, unchanged */
	VERDICT_COMPUTES, /* from its causes and settings, of which there may be none */
	VERDICT_DATA,     /* the node makes a size that the data decides */
	VERDICT_UNKNOWN,  /* for want of its one cause, if it has one */
	VERDICT_FAILS,
	VERDICT_UNTRACED,
};

struct dependence {
	enum verdict verdict;
	int n_causes, n_settings;
	const struct cause *causes;
	const struct setting *settings;
};

struct prober *prober_new(struct shapes *shapes);
void prober_free(struct prober *prober);

/* Shared by all nodes with the same op, attributes and input facts. */
struct subject *prober_subject(struct prober *prober, const struct invocation *invocation,
			       const struct node *node);
/* What the rule itself states of an output, without the file's declaration. */
const struct fact *subject_output(const struct subject *subject, uint32_t output);
/* `part` is a number among those of subject_output. The answer lasts as long as the prober. */
const struct dependence *prober_ask(struct prober *prober, struct subject *subject, uint32_t output,
				    int part);
