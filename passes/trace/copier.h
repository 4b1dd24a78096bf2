/* Copies nodes from one graph to another. An ONNX function's body takes the place of its call. */
#pragma once

#include "ir/graph/graph.h"

struct copier {
	struct graph *into;
	GHashTable *copies; /* by the old value: what stands for it now */
	/* For a value that has no copy yet. It may add nodes to the main block. */
	struct value *(*find)(const struct value *old, void *data);
	void *data;
	const struct call *call; /* whose function is in hand; or NULL */
};

/* Takes NULL. */
struct value *copier_read(struct copier *copier, const struct value *old);
/* Appends it to the block. The copy shares its attributes, notes and declarations. */
void copier_copy(struct copier *copier, const struct node *old, struct block *block);
