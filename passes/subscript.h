/* Takes part of some data, as Python's brackets do. */
#pragma once

#include "ir/graph/literals.h"

/*
 * Replaces `data` by the part that one or more subscripts name: [0, :3, ..., -1] of a tensor, [2]
 * of a list, [boxes] of a dict. What is new lies in the arena.
 */
bool subscript_apply(struct literal *data, const char *subscripts, struct arena *arena,
		     GError **err);
