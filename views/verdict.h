/* The answer of `verify`. */
#pragma once

#include "passes/faults/verification.h"
#include "views/out.h"

void view_verdict(struct out *out, const struct verdict *verdict);
/* What is wrong, in one line. Free it. */
char *verdict_text(const struct verdict *verdict);
/* Why its inputs were left out, or NULL if they were not. Free it. */
char *outcome_skip_text(const struct outcome *outcome);
