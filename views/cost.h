#pragma once

#include "passes/cost.h"
#include "views/out.h"

/* `depth` is the number of levels of scopes to show; 0 picks one that suits a screen. */
void view_cost(struct out *out, const struct cost *cost, uint64_t depth);
