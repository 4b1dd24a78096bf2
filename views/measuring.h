/* What `measure` has found. */
#pragma once

#include "ir/shapes/shapes.h"
#include "views/out.h"

struct measure_report {
	const struct graph *graph;
	struct shapes *shapes;
	const char *path;           /* of the constants, or NULL */
	const GPtrArray *constants; /* their names in that file */
	double seconds;
};

void view_measurement(struct out *out, const struct measure_report *report);

/* The value's shape in each sample, with null where it has none; NULL if nothing is measured. */
json_t *measured_json(const struct graph *graph, const struct value *value);
/*
 * "measured [87, 4] and [3, 4]", if that says more than the value's fact; otherwise NULL. Free it.
 */
char *measured_text(struct shapes *shapes, const struct value *value);
