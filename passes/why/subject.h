/* What the files behind probe.h share. */
#pragma once

#include "passes/why/probe.h"

struct subject {
	const struct invocation *invocation;
	const struct node *node; /* the first of its kind */
	const struct fact **inputs, **outputs;
	const struct dependence ***answers; /* by output and part, each NULL until asked for */
	guint hash;
	bool fits;
};

struct prober {
	struct shapes *shapes;
	GHashTable *subjects;
	GPtrArray *inputs;
	struct arena arena, scratch;
	struct element symbol; /* that stands in for the part under test */
};

struct dependence find_dependence(struct prober *prober, const struct subject *subject,
				  uint32_t output, struct part part);
