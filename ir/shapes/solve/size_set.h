/* Sets of the sizes that one symbol may take, as unions of arithmetic progressions. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_SIZE_PERIOD = 8192,
	MAX_SIZE_RUNS = 65536
};

/* first, first + period, and so on up to last, which is one of them. No size is negative. */
struct size_run {
	int64_t first, last;
};

struct size_set {
	int64_t period;
	GArray *runs; /* of struct size_run: disjoint, by remainder and then by size */
};

typedef struct size_set SizeSet;

struct size_set *size_set_new(int64_t period);
struct size_set *size_set_range(int64_t first, int64_t last);
void size_set_free(struct size_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SizeSet, size_set_free)

/* Runs must arrive in the set's order. */
void size_set_add(struct size_set *set, int64_t first, int64_t last);
/* NULL if the result would be too intricate. */
struct size_set *size_set_intersect(const struct size_set *a, const struct size_set *b);
/* False proves nothing if the two are too intricate to intersect. */
bool size_set_within(const struct size_set *inner, const struct size_set *outer);

int64_t size_set_count(const struct size_set *set);
bool size_set_has(const struct size_set *set, int64_t size);
/* The least and greatest members of a set that has any. */
struct size_run size_set_hull(const struct size_set *set);
/* The greatest number that divides every gap between members; 0 if there is no gap. */
int64_t size_set_stride(const struct size_set *set);

static inline struct size_run *size_set_run(const struct size_set *set, guint index)
{
	return &g_array_index(set->runs, struct size_run, index);
}
