/* The line after `:` or `/`. */
#pragma once

#include "views/tui/state.h"

void typing_start(struct tui *tui, enum typing typing, const char *text);
void typing_take_key(struct tui *tui, struct input input);
/* Drops the line. */
void typing_cancel(struct tui *tui);
