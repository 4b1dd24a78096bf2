/* Which nodes of the main block form which groups, and in what order all of them will run. */
#pragma once

#include "ir/graph/bitset.h"
#include "passes/partition/support.h"

struct refusal {
	const struct node *node;
	const char *reason; /* lasts as long as the support */
	bool is_supported;  /* but its group is too small */
	bool cuts;          /* it lies on a path from one supported node to another */
};

typedef struct layout {
	GPtrArray *sequence; /* all nodes; those of a group stand together, in their old order */
	uint32_t *groups;    /* by node id: counted from 1 along the sequence, and 0 for the host */
	uint32_t n_ids, n_groups;
	struct bitset *portable; /* constants that are no members, and go where they are read */
	GArray *refusals;        /* of the other host nodes, in program order */
} Layout;

/* NULL after Ctrl-C. */
struct layout *layout_find(const struct graph *graph, struct shapes *shapes,
			   struct support *support, uint64_t min_size);
void layout_free(struct layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

/* Takes NULL, and nodes that are newer than the layout. */
static inline uint32_t layout_group(const struct layout *layout, const struct node *node)
{
	return node && node->id < layout->n_ids ? layout->groups[node->id] : 0;
}
