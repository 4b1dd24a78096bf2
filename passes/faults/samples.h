/* Chooses the inputs on which two states of a graph are held against each other. */
#pragma once

#include "passes/faults/supply.h"
#include "passes/history.h"
#include "passes/inputs.h"

enum {
	MAX_SAMPLES = 2
};

struct sample_request {
	struct graph *graph;
	struct shapes *shapes;
	const struct history *history;
	size_t base; /* the journal's position at the earlier state */

	const struct feed *last; /* the last run's inputs if they fit the graph, or NULL */
	const char *archive;     /* without those; may be NULL */
	uint64_t seed;
};

struct samples {
	int count; /* two where the sizes can differ, or where `input` was given two files */
	struct supply *at[MAX_SAMPLES];
	GPtrArray *feeds;   /* that those borrow from */
	GPtrArray *remarks; /* strings */
};

/*
 * They suit the graph as it is now, and cover the earlier state. Clear them even after a failure.
 */
bool samples_choose(struct samples *samples, const struct sample_request *request, GError **err);
void samples_clear(struct samples *samples);

/* The position after the commands that lead the history and only say what the inputs look like. */
size_t position_with_inputs_declared(const struct history *history);
