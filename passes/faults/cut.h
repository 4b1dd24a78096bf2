/* Cuts nodes out as a model of their own, whose inputs hold what a run of the whole gives them. */
#pragma once

#include "ir/engines/run.h"
#include "ir/graph/selection.h"

enum feeding {
	FEED_FIXED,   /* real data, and the inputs are declared with its sizes */
	FEED_DYNAMIC, /* real data, but sizes that are dynamic stay so */
	FEED_SEEDED,  /* no data, so that a run makes some up */
};

struct cut {
	GPtrArray *nodes; /* of one block; NULL keeps the whole model */
	enum feeding feeding;
	bool folds; /* what the nodes read of other constant nodes becomes weights */
};

typedef struct cutter Cutter;

/* The feed is borrowed. Without one, and past a node that fails, inputs get no data. */
struct cutter *cutter_new(struct graph *graph, struct shapes *shapes, struct engines *engines,
			  const struct feed *feed);
void cutter_free(struct cutter *cutter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cutter, cutter_free)

/*
 * Takes the node's inputs as they are when it runs in these rounds of its loops. Otherwise a value
 * is taken as it is made, in the last round.
 */
void cutter_capture(struct cutter *cutter, const struct node *node, const GArray *rounds);
/*
 * Edits the graph, which then refers to data in the arena. After a failure, roll it back. Once
 * real data has been lost for want of room, every cut fails.
 */
bool cutter_apply(struct cutter *cutter, struct cut cut, struct arena *arena, GError **err);
