/* What keys and the mouse do. */
#pragma once

#include "views/tui/state.h"

void tui_take_input(struct tui *tui, struct input input);
/* Where that ends the program, the user is asked about edits that are not saved. */
void tui_leave(struct tui *tui);
