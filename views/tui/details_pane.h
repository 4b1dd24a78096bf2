/* The pane that says all about the node or value under the cursor. */
#pragma once

#include "views/tui/state.h"

/* These ask `links` and `why`, and `print` for data that is at hand. */
extern const struct chore links_chore, data_chore;

/* Asks `print` about the cursor's values, even if that takes a run. */
void details_compute(struct tui *tui);
