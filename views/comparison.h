/* Where two models part. */
#pragma once

#include "passes/compare.h"
#include "views/out.h"

/* Without `all`, the text shows a choice of the pairs. */
void view_comparison(struct out *out, const struct comparison *comparison, bool all);
