#include "passes/statistics.h"

#include "ir/graph/error.h"
#include "ir/graph/reals.h"

#include <math.h>

static double magnitude(enum dtype dtype, const void *data, size_t index)
{
	enum dtype part = dtype_part(dtype);
	double real = dtype_load_real(part, data, 2 * index);
	double imaginary = dtype_load_real(part, data, 2 * index + 1);

	return isnan(real) || isnan(imaginary) ? NAN : hypot(real, imaginary);
}

/* Gives how many there are from `first` on, up to a chunk. */
static int load_chunk(const struct tensor *tensor, const char *data, int64_t first, double *chunk)
{
	int count = (int)MIN(REALS_CHUNK, tensor->count - first);

	if (dtype_part(tensor->dtype) == tensor->dtype)
		reals_load(tensor->dtype, data, first, count, chunk);
	else
		for (int i = 0; i < count; i++)
			chunk[i] = magnitude(tensor->dtype, data, first + i);
	return count;
}

/* A long double holds the sum of any doubles, and of their squares. */
static void find_range(const struct tensor *tensor, const void *data, struct statistics *found)
{
	double chunk[REALS_CHUNK];
	long double sum = 0;

	for (int64_t first = 0; first < tensor->count && !interrupted; first += REALS_CHUNK) {
		for (int i = 0, count = load_chunk(tensor, data, first, chunk); i < count; i++) {
			double x = chunk[i];

			if (!isfinite(x)) {
				++*(isnan(x) ? &found->nans : &found->infinities);
				continue;
			}
			if (!found->finite || x < found->min) {
				found->min = x;
				found->min_at = first + i;
			}
			if (!found->finite || x > found->max) {
				found->max = x;
				found->max_at = first + i;
			}
			found->finite++;
			found->zeros += x == 0;
			sum += x;
		}
	}
	found->mean =
		found->finite ? CLAMP((double)(sum / found->finite), found->min, found->max) : 0;
}

static void find_spread(const struct tensor *tensor, const void *data, struct statistics *found)
{
	bool whole = dtype_is_integer(tensor->dtype) || tensor->dtype == DTYPE_BOOL;
	double chunk[REALS_CHUNK], half_range = found->max / 2 - found->min / 2;
	long double squares = 0;

	found->n_bins = HISTOGRAM_BINS;
	if (half_range == 0 || (whole && 2 * half_range < HISTOGRAM_BINS))
		found->n_bins = (int)(2 * half_range) + 1;
	for (int64_t first = 0; first < tensor->count && !interrupted; first += REALS_CHUNK) {
		for (int i = 0, count = load_chunk(tensor, data, first, chunk); i < count; i++) {
			long double offset = (long double)chunk[i] - found->mean;
			double place =
				half_range ? (chunk[i] / 2 - found->min / 2) / half_range : 0;

			if (!isfinite(chunk[i]))
				continue;
			squares += offset * offset;
			found->bins[MIN((int)(place * found->n_bins), found->n_bins - 1)]++;
		}
	}
	found->deviation = (double)sqrtl(squares / found->finite);
}

bool statistics_of(const struct tensor *tensor, struct statistics *statistics, GError **err)
{
	g_autoptr(GBytes) bytes = tensor_read(tensor, err);

	*statistics = (struct statistics){ tensor->count };
	if (!bytes)
		return false;
	find_range(tensor, g_bytes_get_data(bytes, NULL), statistics);
	if (statistics->finite)
		find_spread(tensor, g_bytes_get_data(bytes, NULL), statistics);
	return keep_going(err);
}
