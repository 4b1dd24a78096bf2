/* What a model or a part of it costs: weights, multiply-accumulates and activation memory. */
#pragma once

#include "passes/cost/macs.h"
#include "passes/cost/peak.h"

enum cost_grouping {
	COST_BY_OP,
	COST_BY_SCOPE,
};

struct stored {
	count_t elements, bytes;
};

/* A weight that several nodes share counts where it is first used. */
struct cost_row {
	const char *name;          /* of the op or the scope; "" for what is in no scope */
	const struct scope *scope; /* whose row includes those of the scopes inside it */
	uint64_t nodes, doubts;
	struct stored parameters, constants; /* the latter in Constant nodes */
	struct amount macs;
	double sampled_macs, sampled_peak;
};

/* A node's own cost at the sample sizes, or a sum of such. */
struct figures {
	double macs, parameters;
	double seconds; /* left to whoever has a profile */
	bool has_doubt;
};

typedef struct cost {
	enum cost_grouping grouping;
	struct cost_row total;
	struct stored unused; /* parameters in the total that no node reads */
	GPtrArray *rows;      /* ops with the dearest first, or scopes in tree order */
	GArray *doubts;       /* struct doubt */
	struct peak peak;
	struct sample sample;
	GArray *symbols;         /* dim_t: those that the sample has to give sizes to */
	struct figures *by_node; /* by id; only from cost_of_nodes */
} Cost;

/* With only the sample and its symbols. `sizes` may be NULL. */
struct cost *cost_new(const struct graph *graph, struct shapes *shapes, GHashTable *sizes);
/* A node's blocks are selected with it. NULL after Ctrl-C. */
struct cost *cost_find(const struct selection *selection, struct shapes *shapes,
		       enum cost_grouping grouping, GError **err);
/*
 * Of the whole model, but with only `by_node`, the sample and its symbols. Given a feed's `sizes`,
 * it is for those, and has the peak too. NULL after Ctrl-C.
 */
struct cost *cost_of_nodes(const struct graph *graph, struct shapes *shapes, GHashTable *sizes);
void cost_free(struct cost *cost);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cost, cost_free)
