/* A place in the journal to come back to, around edits that may begin and roll back themselves. */
#pragma once

#include "ir/graph/graph.h"

struct checkpoint {
	struct graph *graph;
	size_t position, begun_at;
	GArray *later, *discarded;
};

/* Until it is restored, no edit may be made before the present position. */
struct checkpoint checkpoint_take(struct graph *graph);
/* Puts back the graph, and what could be redone or rolled back. It spends the checkpoint. */
void checkpoint_restore(struct checkpoint *checkpoint);

typedef struct checkpoint Checkpoint;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Checkpoint, checkpoint_restore)
