#include "repl/progress_line.h"

#include "ir/graph/progress.h"
#include "views/words.h"

#include <unistd.h>

#define WIPE_LINE "\r\033[K"

static void show(const char *what, uint64_t done, uint64_t total, void *repl)
{
	struct out out = repl_out(repl, stderr, true);

	fflush(stdout);
	fputs(WIPE_LINE, stderr);
	if (what) {
		if (total)
			out_printf(&out, STYLE_FAINT, "%3d%% ", (int)(100 * done / total));
		/* A line that wrapped could not be wiped. */
		int room = out.width - out.column - 1;
		g_autofree char *text = text_shorten(what, room, room, "");

		out_text(&out, STYLE_FAINT, text);
	}
	fflush(stderr);
}

void progress_line_install(struct repl *repl)
{
	if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
		progress_watch((struct progress_watcher){ show, repl });
}
