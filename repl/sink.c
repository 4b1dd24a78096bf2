#include "repl/sink.h"

#include "ir/formats/write_file.h"
#include "repl/pager.h"
#include "views/tui/tui.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

static bool check_status(int status, const char *command, GError **err)
{
	if (status < 0)
		return fail(err, "cannot run `%s`: %s", command, g_strerror(errno));
	if (WIFSIGNALED(status))
		return fail(err, "`%s` was stopped: %s", command, g_strsignal(WTERMSIG(status)));
	return !status || fail(err, "`%s` exited with status %d", command, WEXITSTATUS(status));
}

bool sink_open(struct sink *sink, const struct repl *repl, const struct statement *statement,
	       GError **err)
{
	FILE *stream = repl->in_init ? stderr : stdout;
	bool is_terminal = !statement->redirection && repl_is_terminal(repl, stream);

	*sink = (struct sink){ .statement = statement };
	/* The commands of a sourced script write where `source` does. */
	if (repl->redirected && !statement->redirection) {
		sink->out = *repl->out;
		sink->out.used = false;
		sink->borrowed = true;
		return true;
	}
	if (statement->redirection == TO_PIPE) {
		fflush(stdout);
		stream = popen(statement->target.text, "we");
	} else if (statement->redirection) {
		stream = open_memstream(&sink->held, &sink->held_size);
	} else if (is_terminal && repl->at_prompt && repl->use_pager && !statement->shell &&
		   !repl->view_width) {
		stream = pager_open();
	}
	sink->out = repl_out(repl, stream, is_terminal);
	sink->out.json = repl->json && !repl->in_init;
	return stream || fail(err, "cannot redirect the output: %s", g_strerror(errno));
}

bool sink_close(struct sink *sink, bool keep, GError **err)
{
	const struct statement *statement = sink->statement;
	FILE *stream = sink->out.stream;

	if (sink->borrowed || stream == stdout || stream == stderr) {
		fflush(stream);
		return true;
	}
	if (statement->redirection == TO_PIPE) {
		/* A reader such as head may leave early, and pclose would report that. */
		fflush(stream);
		return check_status(pclose(stream), statement->target.text, err);
	}
	fclose(stream);
	if (!statement->redirection)
		return true;
	g_autofree char *path = token_path(&statement->target);
	g_autofree char *held = sink->held;

	if (!keep)
		return true;
	return (statement->redirection == TO_FILE ? write_file : append_file)(path, held,
									      sink->held_size, err);
}

bool shell_run(struct repl *repl, const char *command, GError **err)
{
	const char *argv[] = { "/bin/sh", "-c", command, NULL };
	bool captured = repl->out->stream != stdout || repl->out->json;
	bool borrows_screen = repl->view_width && repl->at_prompt && !captured;
	g_autofree char *output = NULL;
	int status;

	fflush(stdout);
	if (borrows_screen)
		tui_lend_terminal(repl->tui);
	bool has_run = g_spawn_sync(NULL, (char **)argv, NULL,
				    repl->at_prompt ? G_SPAWN_CHILD_INHERITS_STDIN : 0, NULL, NULL,
				    captured ? &output : NULL, NULL, &status, err);

	if (borrows_screen)
		tui_reclaim_terminal(repl->tui);
	if (!has_run || !check_status(status, command, err))
		return false;
	if (repl->out->json)
		out_json(repl->out, json_pack("{so}", "output", json_text(output)));
	else if (captured)
		fputs(output, repl->out->stream);
	return true;
}
