/* What a tensor would lose in a float type of less range. */
#pragma once

#include "ir/graph/graph.h"

struct narrowing {
	const struct value *value;
	int64_t count, nonzero;   /* the second, and all below, are of the finite elements */
	int64_t overflowing;      /* to an infinity */
	int64_t vanishing;        /* to zero */
	double largest, smallest; /* magnitudes other than 0 */
};

/* `dtype` is float16 or bfloat16. Fails for data that cannot be read, and at Ctrl-C. */
bool narrowing_of(const struct tensor *tensor, enum dtype dtype, struct narrowing *narrowing,
		  GError **err);

/* Nearly every large tensor has a few elements that vanish, and they do no harm. */
static inline bool narrowing_harms(const struct narrowing *narrowing)
{
	return narrowing->overflowing ||
	       (narrowing->vanishing &&
		narrowing->vanishing >= narrowing->nonzero - narrowing->vanishing);
}
