/* Finds the tensors in a dict that torch.save has pickled. Nothing in the pickle is run. */
#pragma once

#include "ir/graph/literals.h"

/* A tensor as a view of a storage. The offset and the strides count elements. */
struct pickled_tensor {
	const char *storage; /* its member in the folder data/ */
	struct literal offset, sizes, strides;
};

/*
 * Maps the dict's keys to struct pickled_tensor, made in the arena. What is no plain tensor is left
 * out, and so is all that follows a part that cannot be read. Free the table.
 */
GHashTable *unpickle_tensors(GBytes *pickle, struct arena *arena);
