/* Runs two models on the same inputs, pairs their values, and finds where they part. */
#pragma once

#include "ir/engines/run.h"
#include "ir/formats/archive.h"
#include "passes/difference.h"

enum side {
	OURS,
	THEIRS,
	SIDES
};

struct compare_request {
	/* Of each only the engines, the graph, its shapes, the feed and `optimizes` count. */
	struct run_request runs[SIDES];
	struct archive *saved; /* an .npz that stands in for their run, or NULL */
	struct tolerance tolerance;
};

struct pair {
	const struct value *values[SIDES]; /* theirs is NULL for a member of an .npz */
	const char *other;                 /* its name */
	struct difference difference;
	/* What is left of it when both sides compute the value from the same inputs. */
	bool has_local;
	struct difference local;
};

typedef struct comparison {
	struct arena arena;
	GPtrArray *pairs; /* of computed values, in our program's order */
	const struct pair *first;
	GPtrArray *weights; /* the pairs that differ */
	uint32_t n_weights; /* of ours that were compared */
	/* Names. Values that hold no data of the inputs, or only pass one on, are left out. */
	GPtrArray *unpaired[SIDES];
	GPtrArray *remarks; /* strings: what the user should know */
} Comparison;

/* It borrows from both graphs and the archive. */
struct comparison *compare(const struct compare_request *request, GError **err);
void comparison_free(struct comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/*
 * The same data as the inputs of another graph: by name, then by position, and cast to their types.
 * It borrows from `feed`.
 */
struct feed *feed_for_other(const struct feed *feed, const struct graph *other, GError **err);
