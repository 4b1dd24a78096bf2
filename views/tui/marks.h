/* What the last move in the history has changed, and what is linked to a chosen place. */
#pragma once

#include "views/tui/state.h"

void marks_open(struct tui *tui);
void marks_close(struct tui *tui);

/* After commands: marks what they changed. False if the history has not moved. */
bool marks_follow_history(struct tui *tui);
/* The place that shows that change best; empty unless it is one rewrite of some node. */
struct spot marks_heart(const struct tui *tui);
/* The lines of the last move, if that made one rewrite; otherwise NULL. */
const struct text *marks_diff(const struct tui *tui);
enum mark marks_of_node(const struct tui *tui, const struct node *node);

/* From nothing to the cursor's ancestors, to its descendants, and to nothing again. */
void marks_cycle_links(struct tui *tui);
/* The highlighted values; NULL if there is no highlight. */
const struct bitset *marks_linked(const struct tui *tui);
/* "towards the inputs of @7", or NULL. */
const char *marks_links_title(const struct tui *tui);

bool marks_are_shown(const struct tui *tui);
/* False if there were none. */
bool marks_clear(struct tui *tui);
