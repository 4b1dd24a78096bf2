/* What of the graph can be held against an earlier state, and what the user should know of it. */
#pragma once

#include "ir/shapes/shapes.h"
#include "passes/faults/lineage.h"

struct value_pair {
	const struct value *now, *earlier;
};

typedef struct pairing {
	struct lineage *lineage;
	GArray *outputs;      /* struct value_pair */
	enum dtype precision; /* a half type that either state computes in; or unknown */
	GPtrArray *remarks;   /* strings */

	/* What depends on random numbers that the two states do not draw alike. */
	struct bitset *chance_now, *chance_earlier;
	/* What PyTorch may write in place, so that it matters when it is looked at. */
	struct bitset *unsteady;
} Pairing;

struct pairing *pairing_new(const struct history *history, struct shapes *shapes, size_t since);
void pairing_free(struct pairing *pairing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pairing, pairing_free)

/* The computed values among `within`, or all, in the order of a run: struct value_pair. Free it. */
GArray *pairing_list_computed(const struct pairing *pairing, const struct graph *graph,
			      const struct bitset *within);
