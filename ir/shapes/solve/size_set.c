#include "ir/shapes/solve/size_set.h"

#include "ir/shapes/dim.h"

struct size_set *size_set_new(int64_t period)
{
	struct size_set *set = g_new(struct size_set, 1);

	*set = (struct size_set){ period, g_array_new(false, false, sizeof(struct size_run)) };
	return set;
}

struct size_set *size_set_range(int64_t first, int64_t last)
{
	struct size_set *set = size_set_new(1);

	size_set_add(set, first, last);
	return set;
}

void size_set_free(struct size_set *set)
{
	if (set)
		g_array_unref(set->runs);
	g_free(set);
}

void size_set_add(struct size_set *set, int64_t first, int64_t last)
{
	struct size_run *previous = set->runs->len ? size_set_run(set, set->runs->len - 1) : NULL;

	if (first > last)
		return;
	last -= (last - first) % set->period;
	if (previous && previous->last + set->period == first)
		previous->last = last;
	else
		g_array_append_vals(set->runs, &(struct size_run){ first, last }, 1);
}

/* The index of the first run that has this remainder or a greater one. */
static guint find_remainder(const struct size_set *set, int64_t remainder)
{
	guint low = 0, high = set->runs->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (size_set_run(set, middle)->first % set->period < remainder)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The runs that could hold a size, as indices from `next` up to `end`. */
struct cursor {
	guint next, end;
};

static struct cursor runs_like(const struct size_set *set, int64_t size)
{
	return (struct cursor){ find_remainder(set, size % set->period),
				find_remainder(set, size % set->period + 1) };
}

struct size_set *size_set_intersect(const struct size_set *a, const struct size_set *b)
{
	int64_t period = a->period / common_divisor(a->period, b->period) * b->period;
	g_autoptr(SizeSet) both = NULL;

	if (period > MAX_SIZE_PERIOD)
		return NULL;
	both = size_set_new(period);
	for (int64_t remainder = 0; remainder < period; remainder++) {
		struct cursor i = runs_like(a, remainder), j = runs_like(b, remainder);

		while (i.next < i.end && j.next < j.end) {
			struct size_run x = *size_set_run(a, i.next), y = *size_set_run(b, j.next);
			int64_t from = MAX(x.first, y.first);

			size_set_add(both, from + (remainder - from % period + period) % period,
				     MIN(x.last, y.last));
			if (x.last < y.last)
				i.next++;
			else
				j.next++;
		}
		if (both->runs->len > MAX_SIZE_RUNS)
			return NULL;
	}
	return g_steal_pointer(&both);
}

bool size_set_within(const struct size_set *inner, const struct size_set *outer)
{
	g_autoptr(SizeSet) both = size_set_intersect(inner, outer);

	return both && size_set_count(both) == size_set_count(inner);
}

int64_t size_set_count(const struct size_set *set)
{
	int64_t count = 0;

	for (guint i = 0; i < set->runs->len; i++)
		count += (size_set_run(set, i)->last - size_set_run(set, i)->first) / set->period +
			 1;
	return count;
}

bool size_set_has(const struct size_set *set, int64_t size)
{
	for (struct cursor i = runs_like(set, size); i.next < i.end; i.next++)
		if (size_set_run(set, i.next)->first <= size &&
		    size <= size_set_run(set, i.next)->last)
			return true;
	return false;
}

struct size_run size_set_hull(const struct size_set *set)
{
	struct size_run hull = *size_set_run(set, 0);

	for (guint i = 1; i < set->runs->len; i++) {
		hull.first = MIN(hull.first, size_set_run(set, i)->first);
		hull.last = MAX(hull.last, size_set_run(set, i)->last);
	}
	return hull;
}

int64_t size_set_stride(const struct size_set *set)
{
	int64_t stride = 0;

	for (guint i = 0; i < set->runs->len; i++) {
		const struct size_run *run = size_set_run(set, i);

		stride = common_divisor(stride, run->first - size_set_run(set, 0)->first);
		if (run->last > run->first)
			stride = common_divisor(stride, set->period);
	}
	return stride;
}
