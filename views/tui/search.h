/* The search behind `/`: a selector, or else a part of a name, an op or a scope. */
#pragma once

#include "views/tui/state.h"

void search_open(struct tui *tui);
void search_close(struct tui *tui);

/* The first looks for what is typed, and the second finds the matches anew after an edit. */
extern const struct chore search_chore, matches_chore;

/* While the text is typed, the cursor shows the chosen match. */
void search_begin(struct tui *tui);
void search_set_text(struct tui *tui, const char *text);
/* Unless it is accepted, the cursor goes back. */
void search_end(struct tui *tui, bool accepted);
/* False if there was none. */
bool search_clear(struct tui *tui);

/* Moves the cursor on by so many matches, round the ends. */
void search_advance(struct tui *tui, int count);

/* Of struct spot, in program order; NULL if nothing is searched for. */
const GArray *search_matches(const struct tui *tui);
guint search_chosen(const struct tui *tui);
bool search_has(const struct tui *tui, struct spot spot);
/* Why the selector is none; may be NULL. */
const char *search_error(const struct tui *tui);
