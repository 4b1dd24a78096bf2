/* The time and memory that each node takes in real runs, beside what `cost` expects of it. */
#pragma once

#include "ir/engines/run.h"
#include "ir/graph/selection.h"

/* Of a node, without those of its blocks; or of many. */
struct usage {
	uint64_t nodes, calls; /* of those that ran */
	double seconds;
	double macs; /* as `cost` counts them at the sizes of the run */
	bool has_doubt;
	double made; /* bytes that it leaves allocated: its outputs, unless they are views */
	double peak, estimated_peak; /* bytes of activations that are alive as it ends */
};

/* One time that a node ran. */
struct profile_event {
	const struct node *node;
	double start, seconds;
	double bytes; /* alive as it ends; negative if that is not known */
};

typedef struct profile {
	const struct graph *graph;
	struct usage *by_node; /* by id */
	uint32_t n_nodes;
	GArray *events; /* of the last run, in order */
	bool lacks_events, has_memory;
	bool has_estimate;       /* of the peak, for which every size must be known */
	uint64_t runs;           /* of which each time is the median */
	double seconds, slowest; /* of all nodes, and of one */
	uint64_t serial;         /* no other profile has had it */
} Profile;

/* With `runs` 0, as many as fit in about a second. */
struct profile *profile_take(struct run_request request, uint64_t runs, GError **err);
void profile_free(struct profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* 0 for a node that has been made since. */
static inline double profile_seconds(const struct profile *profile, const struct node *node)
{
	return node->id < profile->n_nodes ? profile->by_node[node->id].seconds : 0;
}

enum profile_grouping {
	PROFILE_BY_NODE,
	PROFILE_BY_OP,
	PROFILE_BY_SCOPE,
};

struct profile_row {
	const char *name; /* of the op or the scope; "" for a node, and for what is in no scope */
	const struct node *node;   /* the slowest of them */
	const struct scope *scope; /* whose row includes those of the scopes inside it */
	struct usage usage;
};

/* Of the selected nodes and their blocks: the slowest first, or scopes in tree order. Free it. */
GPtrArray *profile_rows(const struct profile *profile, const struct selection *selection,
			enum profile_grouping grouping, struct profile_row *total);
