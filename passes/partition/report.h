/* What the groups of a partitioned graph hold and cost, and what has stayed on the host. */
#pragma once

#include "passes/cost.h"
#include "passes/partition/layout.h"

/* A sum in which some terms may be missing. */
struct estimate {
	struct amount amount;
	double sampled;
	uint32_t unknown; /* nodes or values that it leaves out */
};

struct group_report {
	const struct node *engine;
	GPtrArray *members, *inputs, *parameters;
	struct estimate macs, input_bytes, output_bytes;
	uint64_t parameter_bytes, constant_bytes;
};

/* The refused nodes of one op. */
struct obstacle {
	const char *op;
	guint cuts;
	GPtrArray *refusals;
};

typedef struct report {
	GPtrArray *groups;
	guint n_members, n_host; /* constants count as neither */
	struct estimate host_macs;
	struct cost *sample;    /* has only the sample and its symbols */
	const GArray *refusals; /* the layout's, or NULL */
	GPtrArray *obstacles;   /* unsupported ops, those with the most cuts first */
} Report;

/* `layout` is what made the groups, and must outlive the report; or NULL. NULL after Ctrl-C. */
struct report *report_new(const struct graph *graph, struct shapes *shapes,
			  const struct layout *layout);
void report_free(struct report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)
