/* Data that has to outlast the run or the file that it came from, and its type. */
#pragma once

#include "ir/graph/graph.h"

/* A copy with its tensors in memory. NULL if one cannot be read. */
const struct literal *data_copy(struct arena *arena, const struct literal *data, GError **err);
/*
 * `declared`, which may be NULL, with the sizes and members that the data has. The data becomes
 * its sample, so a run of an input of this type starts from it.
 */
const struct type *data_type(struct arena *arena, const struct literal *data,
			     const struct type *declared);
bool data_holds_tensor(const struct literal *data);

/*
 * The elements in another type, or the tensor itself if they are no real numbers or bools, or
 * cannot be read. A float loses its fraction, and one that no integer is near becomes 0.
 */
const struct tensor *tensor_cast(const struct tensor *tensor, enum dtype dtype,
				 struct arena *arena);
/* The same elements, which it borrows, in the shape of a model that has as many. */
const struct tensor *tensor_shaped_like(const struct tensor *tensor, const struct tensor *model,
					struct arena *arena);
