#pragma once

#include "passes/why.h"
#include "views/out.h"

/* Where each dimension of the values comes from. */
void view_why(struct out *out, struct tracer *tracer, struct shapes *shapes,
	      const GPtrArray *values);
