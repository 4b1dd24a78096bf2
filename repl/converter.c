#include "repl/converter.h"

#include "ir/engines/tether.h"
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "passes/partition/dump.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LISTED_FAILURES = 8,
};

char *converter_find(const char *program, GError **err)
{
	char *path = g_find_program_in_path(program);

	if (!path && !strchr(program, '/') && g_file_test(program, G_FILE_TEST_IS_EXECUTABLE))
		error_set(err, "the converter `%s` is not on the PATH; did you mean ./%s?", program,
			  program);
	else if (!path)
		error_set(err,
			  "the converter `%s` is no program that can be run; it is given "
			  "without arguments",
			  program);
	return path;
}

/* What it prints goes to standard error, so that standard output holds only our answer. */
static bool convert(const char *program, const char *folder, int *status, GError **err)
{
	g_autofree char *argument = g_strconcat(*folder == '-' ? "./" : "", folder, NULL);
	char *argv[] = { (char *)program, argument, NULL };

	fflush(NULL);
	return run_tethered(argv, STDERR_FILENO, status, err);
}

bool converter_run(const char *program, const struct graph *graph, const char *folder, GError **err)
{
	g_autoptr(GString) failures = g_string_new(NULL);
	guint count = 0;

	for_each_node (node, graph->main) {
		g_autofree char *own = node_is_engine(node) ? dump_folder_of(folder, node) : NULL;
		int status = 0;

		if (own && !convert(program, own, &status, err)) {
			g_prefix_error(err, "the converter failed on %s: ", engine_key(node));
			return false;
		}
		if (!status || count++ >= LISTED_FAILURES)
			continue;
		g_string_append_printf(failures, "%s%s ", count > 1 ? ", " : "", engine_key(node));
		if (WIFEXITED(status))
			g_string_append_printf(failures, "(status %d)", WEXITSTATUS(status));
		else
			g_string_append_printf(failures, "(%s)", g_strsignal(WTERMSIG(status)));
	}
	if (count > LISTED_FAILURES)
		g_string_append_printf(failures, " and %u more", count - LISTED_FAILURES);
	return !count ||
	       fail(err, "the converter failed on %s; the dump stays in %s", failures->str, folder);
}
