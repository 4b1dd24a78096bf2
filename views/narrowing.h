/* The values and weights that a narrower float type cannot hold. */
#pragma once

#include "passes/narrowing.h"
#include "views/out.h"

struct narrowing_report {
	enum dtype dtype;
	GArray *losses;               /* struct narrowing, in program order */
	uint32_t n_values, n_weights; /* that were looked at */
};

void view_narrowing(struct out *out, const struct narrowing_report *report, bool all);
