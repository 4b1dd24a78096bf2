/* The types and shapes that runs have shown. It never changes: `measure` makes a new one. */
#pragma once

#include "ir/graph/graph.h"

enum {
	MAX_SAMPLES = 2
};

struct measurement {
	int n_samples;
	uint32_t n_values;
	/* By value id. NULL where that run did not come; a size of -1 varied within it. */
	const struct type *const *types[MAX_SAMPLES];
};

/* NULL if nothing was seen. */
static inline const struct type *measured_type(const struct graph *graph, const struct value *value,
					       int sample)
{
	const struct measurement *measurement = graph->measurement;

	return measurement && sample < measurement->n_samples && value->id < measurement->n_values
		       ? measurement->types[sample][value->id]
		       : NULL;
}
