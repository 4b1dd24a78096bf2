/*
 * A process group for outside programs, which ends when nndb does, however that ends. So what they
 * start ends too, and the terminal's Ctrl-C does not reach them.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* One that is all zero has no group yet. */
typedef struct tether {
	GPid keeper; /* leads the group, and kills it once the pipe is closed */
	int pipe;
} Tether;

/*
 * Starts a program in the group, with no input. `folder` may be NULL, and `output` gets both of its
 * streams. The caller waits for it.
 */
bool tether_start(struct tether *tether, const char *folder, char *const *argv, int output,
		  GPid *child, GError **err);
/* Kills whatever is left in the group. */
void tether_clear(struct tether *tether);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tether, tether_clear)

/*
 * Runs one program in a group of its own, and gives its status as waitpid does. At Ctrl-C it is
 * asked to end, and in a while made to.
 */
bool run_tethered(char *const *argv, int output, int *status, GError **err);
