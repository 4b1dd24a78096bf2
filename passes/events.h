/* Which rewrites made, changed or removed something. */
#pragma once

#include "ir/graph/journal.h"
#include "ir/graph/selection.h"
#include "passes/history.h"

struct event {
	guint change; /* its number in the history */
	guint rewrite;
	const char *verb; /* "made", "changed" or "removed" */
	const struct node *node;
	const struct value *value; /* if there is no node */
};

/* Whether it makes, changes or removes any of them. Takes NULL for no selection. */
bool edit_touches(const struct edit *edit, const struct selection *selection);
/* Of the selected nodes and values and all their producers so far, in order. Free the array. */
GArray *events_find(const struct history *history, const struct selection *selection);
/* Adds what has or once had this name, also if it has been removed. */
void selection_add_former(struct selection *selection, const char *name);
