#pragma once

#include "passes/partition/report.h"
#include "views/out.h"

/* `folder` is where the groups have been dumped, or NULL. Unless `whole`, long lists are cut. */
void view_partition(struct out *out, const struct report *report, const char *folder, bool whole);
