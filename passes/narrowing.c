#include "passes/narrowing.h"

#include "ir/graph/error.h"
#include "ir/graph/reals.h"

#include <math.h>

bool narrowing_of(const struct tensor *tensor, enum dtype dtype, struct narrowing *narrowing,
		  GError **err)
{
	/* Halfway beyond the largest number and below the smallest; both ties round away. */
	double too_large = dtype == DTYPE_FLOAT16 ? 0x1.ffep15 : 0x1.ffp127;
	double too_small = dtype == DTYPE_FLOAT16 ? 0x1p-25 : 0x1p-134;
	g_autoptr(GBytes) bytes = tensor_read(tensor, err);
	struct narrowing found = { narrowing->value, tensor->count, .smallest = INFINITY };
	double reals[REALS_CHUNK];

	if (!bytes)
		return false;
	for (int64_t first = 0; first < tensor->count && !interrupted; first += REALS_CHUNK) {
		int count = (int)MIN(REALS_CHUNK, tensor->count - first);

		reals_load(tensor->dtype, g_bytes_get_data(bytes, NULL), first, count, reals);
		for (int i = 0; i < count; i++) {
			double size = fabs(reals[i]);
			bool counts = (size > 0) & (size < INFINITY);
			double at_least = counts ? size : 0, at_most = counts ? size : INFINITY;

			found.nonzero += counts;
			found.overflowing += at_least >= too_large;
			found.vanishing += at_most <= too_small;
			found.largest = MAX(found.largest, at_least);
			found.smallest = MIN(found.smallest, at_most);
		}
	}
	*narrowing = found;
	return keep_going(err);
}
