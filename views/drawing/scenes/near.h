/* Chooses the nodes to draw around a cursor, without looking at the rest of the graph. */
#pragma once

#include "views/drawing/picture.h"

struct marking {
	const uint8_t *marks; /* an enum mark for each node id */
	GHashTable *removed;  /* from a value to a GPtrArray of the removed nodes that touch it */
};

/* At most `limit` joined nodes of the centre's block, the nearest first. Free the array. */
GPtrArray *nodes_near(const struct node *centre, const struct marking *marking, guint limit);
