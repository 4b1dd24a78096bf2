/* A summary of a tensor's elements. */
#pragma once

#include "ir/graph/tensor.h"

enum {
	HISTOGRAM_BINS = 16
};

struct statistics {
	int64_t count, nans, infinities, zeros;
	/* The rest is of the finite elements. For complex numbers it is of their magnitudes. */
	int64_t finite;
	double min, max, mean, deviation;
	int64_t min_at, max_at; /* flat indices */
	/* Of equal width from `min` to `max`; small ranges of integers get a bin for each. */
	int n_bins;
	int64_t bins[HISTOGRAM_BINS];
};

/* Fails for strings, for data that cannot be read, and at Ctrl-C. */
bool statistics_of(const struct tensor *tensor, struct statistics *statistics, GError **err);
