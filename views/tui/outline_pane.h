/* The pane that lists the tree of scopes and nodes, or the matches of a search that is typed. */
#pragma once

#include "views/tui/tree.h"

/* Makes the tree anew after an edit, and adds the costs to it. */
extern const struct chore outline_chore;

/* The chosen row, if that is a scope and the tree is up to date; otherwise NULL. */
const struct entry *outline_chosen_scope(const struct tui *tui);
