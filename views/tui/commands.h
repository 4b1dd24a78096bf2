/* Runs commands through the host, and shows what they say. */
#pragma once

#include "views/tui/state.h"

/* A short answer becomes the message, and a longer one opens as a sheet. */
void tui_run_typed(struct tui *tui, const char *line);
/* For a key, whose effect the panes show: only the gist of the answer becomes the message. */
void tui_run_for_key(struct tui *tui, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The answer of a command that changes nothing. Free it. */
GString *tui_ask(struct tui *tui, int width, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Catches up with what commands have done. */
void tui_follow(struct tui *tui, bool facts_may_differ);

void tui_say(struct tui *tui, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Takes the text. */
void sheet_fill(struct sheet *sheet, const char *title, struct text *text);
