/* Where the panes lie, and all that is painted around them. */
#pragma once

#include "views/tui/state.h"

bool screen_is_too_small(const struct tui *tui);
void screen_lay_out(struct tui *tui);
/* Below its title. */
struct rect screen_sheet_area(const struct tui *tui);
void screen_paint(struct tui *tui);
void screen_paint_question(const char *question);
