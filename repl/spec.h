/* Shapes and types as people type them: 1x3x224x224, [batch,3,h,w], [1,128]i64, 1x128:int64. */
#pragma once

#include "ir/graph/arena.h"
#include "ir/graph/type.h"

/*
 * A tensor type in the arena. Its dtype is unknown if the text gives none. A dimension that is not
 * a number keeps its text as its name; ?, -1 and None have no name.
 */
struct type *spec_parse(const char *text, struct arena *arena, GError **err);
