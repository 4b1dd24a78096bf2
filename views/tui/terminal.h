/*
 * Takes the terminal and gives it back, also on a fatal signal. Meanwhile standard output and error
 * lead to a buffer, so that nothing but ncurses writes to the screen.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
	MIN_COLUMNS = 60,
	MIN_ROWS = 15,
};

bool terminal_open(GError **err);
void terminal_close(void);

/* The shell's screen and the usual streams are back until terminal_reclaim. */
void terminal_lend(void);
/* Waits for a key first, so that what the other program wrote can be read. */
void terminal_reclaim(void);
/* Sets the modes anew and makes the next frame a whole one. */
void terminal_reset(void);
/* Follows a resize or a resume. True if there was one. */
bool terminal_catch_up(void);
/* Whether a signal has come that terminal_catch_up has yet to follow. */
bool terminal_is_behind(void);

/* What has been written to standard output and error since the last call. Free it. */
GString *terminal_take_output(void);
