/* What the graph is compared with: a point in its history, or another file. */
#pragma once

#include "repl/repl.h"
#include "views/diff.h"

/*
 * From the baseline to the graph as it is. A point is N or N.M, as `history` lists them; NULL is 0,
 * the graph as loaded. Anything else is a path.
 */
struct diff *diff_from_baseline(struct repl *repl, const char *baseline, GError **err);
