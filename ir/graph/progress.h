/* Long work says how far it has come. Whoever has the terminal decides how to show it. */
#pragma once

#include <stdint.h>

/* `total` is 0 if it is not known. `what` is NULL once the work has ended. */
typedef void (*progress_listener)(const char *what, uint64_t done, uint64_t total, void *data);

struct progress_watcher {
	progress_listener listener;
	void *data;
};

/* Gives the one that was listening before. */
struct progress_watcher progress_watch(struct progress_watcher watcher);

/* Call it about ten times a second, and only once the work has proved long. */
void progress_report(const char *what, uint64_t done, uint64_t total);
/* Harmless if nothing was reported. */
void progress_end(void);
