/* Everything about a few nodes and values. */
#pragma once

#include "ir/graph/selection.h"
#include "ir/shapes/shapes.h"
#include "views/out.h"

void view_details(struct out *out, struct shapes *shapes, const struct selection *selection);
