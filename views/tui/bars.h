/* The last two rows: the status or a message, and the hints or the line that is typed. */
#pragma once

#include "views/tui/state.h"

void paint_status(const struct tui *tui);
void paint_hints(const struct tui *tui);
/* Leaves the terminal's cursor at the point. */
void paint_typed_line(const struct tui *tui);
