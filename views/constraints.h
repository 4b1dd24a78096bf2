/* The answer about which input sizes a model accepts. */
#pragma once

#include "passes/constraints.h"
#include "views/out.h"

void view_constraints(struct out *out, const struct constraints *constraints);
