/* The full-screen view. It keeps its cursor and its panes from one visit to the next. */
#pragma once

#include "views/tui/host.h"

struct tui *tui_new(struct host host);

/* Has the terminal until the user leaves. Fails at once if the terminal will not do. */
bool tui_run(struct tui *tui, GError **err);
/* To be called before the graph is freed. */
void tui_drop_model(struct tui *tui);

/* The rest are for the commands that the view runs. */

/* Asks for y or n. */
bool tui_confirm(struct tui *tui, const char *question);
/* Between these two, another program has the terminal. The second waits for a key. */
void tui_lend_terminal(struct tui *tui);
void tui_reclaim_terminal(struct tui *tui);
