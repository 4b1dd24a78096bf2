#include "ir/graph/progress.h"

#include <stdbool.h>
#include <stddef.h>

static struct progress_watcher current;
static bool is_shown;

struct progress_watcher progress_watch(struct progress_watcher watcher)
{
	struct progress_watcher before = current;

	progress_end();
	current = watcher;
	return before;
}

void progress_report(const char *what, uint64_t done, uint64_t total)
{
	is_shown = current.listener;
	if (is_shown)
		current.listener(what, done, total, current.data);
}

void progress_end(void)
{
	if (is_shown)
		current.listener(NULL, 0, 0, current.data);
	is_shown = false;
}
