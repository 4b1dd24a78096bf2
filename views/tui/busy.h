/*
 * While the main thread works, a second one watches the clock and the keyboard. The main thread may
 * not call ncurses between busy_begin and busy_end.
 */
#pragma once

#include <stdbool.h>

enum busy_kind {
	BUSY_WORK,  /* once it proves long, the last row shows how long and how far */
	BUSY_CHORE, /* nobody is waiting for it, so any key sets `interrupted` */
};

struct busy *busy_new(void);
void busy_free(struct busy *busy);

void busy_begin(struct busy *busy, enum busy_kind kind);
/* Makes a chore work that no key ends. */
void busy_insist(struct busy *busy);
/* Says what the work is. */
void busy_label(struct busy *busy, const char *label);
/* Whether the work ran undisturbed. Clears `interrupted`. */
bool busy_end(struct busy *busy);
