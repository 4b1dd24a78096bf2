/* What a worker says of an object without its data; see protocol.h. */
#pragma once

#include "ir/graph/literals.h"
#include "ir/graph/type.h"

/* NULL for None, which stands for no object, and for a sketch that is empty. */
const struct type *sketch_type(const struct literal *sketch, struct arena *arena);
/* Appends float32[1, 3], int, list of 3 and the like, for a message. */
void sketch_format(GString *text, const struct type *type);
