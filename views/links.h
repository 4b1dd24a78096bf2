/* Answers about what is linked to what. */
#pragma once

#include "passes/boundary.h"
#include "passes/flow.h"
#include "passes/links.h"
#include "views/out.h"

void view_links(struct out *out, const struct links *links);
/* `values` and `carried` are from flow_path. */
void view_path(struct out *out, struct shapes *shapes, const GPtrArray *values,
	       enum aspect carried);
void view_boundary(struct out *out, struct shapes *shapes, const struct boundary *boundary);
