/* Where the cursor stands, and where it has been. */
#pragma once

#include "views/tui/state.h"

static inline bool spot_is_empty(struct spot spot)
{
	return !spot.node && !spot.value;
}

static inline bool spots_equal(struct spot a, struct spot b)
{
	return a.node == b.node && a.value == b.value;
}

/* Its producer, if it has one. */
struct spot spot_of_value(const struct value *value);
/* @7 or %12. Free it. */
char *spot_selector(struct spot spot);
/* The first @7 or %12 in the text that exists; otherwise an empty spot. */
struct spot spot_in_text(const struct graph *graph, const char *text);
/* The first input, and the first output. */
struct spot first_spot(const struct graph *graph);
struct spot last_spot(const struct graph *graph);

void cursor_open(struct tui *tui);
void cursor_close(struct tui *tui);

/* Leaves a place to go back to. An empty spot is ignored. */
void cursor_move(struct tui *tui, struct spot spot);
/* The same for a place that may be far away or folded in. */
void cursor_jump(struct tui *tui, struct spot spot);
/* Takes the place of the last move. */
void cursor_slide(struct tui *tui, struct spot spot);
/* -1 goes back, and 1 forward. False at the end of the trail. */
bool cursor_retrace(struct tui *tui, int direction);
/* Where it was before; may be empty. */
struct spot cursor_previous(const struct tui *tui);
/* Takes it off a removed node, even if that is still drawn. */
void cursor_leave_removed(struct tui *tui);
/* Takes it off what is no longer drawn. */
void cursor_mend(struct tui *tui);
