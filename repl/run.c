#include "repl/run.h"

#include "ir/formats/sniff.h"
#include "ir/graph/journal.h"
#include "repl/command.h"
#include "repl/sink.h"
#include "repl/stepper.h"

#include <errno.h>

enum {
	MAX_SOURCE_DEPTH = 32
};

static void report(struct repl *repl, const char *place, const GError *error, bool answered)
{
	struct out out = repl_out(repl, stdout, false);
	bool was_interrupted = interrupted;

	interrupted = false;
	if (repl->json && !repl->in_init && !answered)
		out_json(&out, json_pack("{s{so}}", "error", "message", json_text(error->message)));
	repl_complain(repl, place, error->message);
	interrupted |= was_interrupted;
}

void run_report(struct repl *repl, const char *place, const GError *error)
{
	report(repl, place, error, false);
}

static bool prepare(struct repl *repl, const struct statement *statement, struct args *args,
		    GError **err)
{
	const char *name = g_array_index(statement->words, struct token, 0).text;

	args->command = command_find(name, repl->at_prompt, err);
	if (!args->command || !args_parse(args, statement, err))
		return false;
	if (!(args->command->traits & CMD_NEEDS_GRAPH))
		return true;
	if (!repl->graph)
		return (args->command->traits & CMD_TAKES_LETS && repl->lets->len) ||
		       repl_check_model(repl, err);
	repl_watch_file(repl);
	return true;
}

static bool run_command(struct repl *repl, const struct args *args, GError **err)
{
	bool done = args->command->run(repl, args, err);

	if (!interrupted || (repl->out->json && repl->out->used) || (!done && !*err))
		return done;
	/* A run says where it was. Any other error may be only a consequence. */
	if (!done && strstr((*err)->message, "interrupted in "))
		return false;
	g_clear_error(err);
	return keep_going(err);
}

/* Names and the choice of outputs change no shape. */
static bool outdates_measurement(const struct graph *graph, size_t since)
{
	bool outdates = false;

	for (size_t i = since; i < journal_position(graph); i++) {
		const struct edit *edit = journal_entry(graph, i);

		if (edit->kind == EDIT_MEASUREMENT)
			outdates = false;
		else if (edit->kind != EDIT_NAME && edit->kind != EDIT_NODE_NAME &&
			 (edit->node != &graph->main->ret || edit->kind == EDIT_BLOCK_INPUTS))
			outdates = true;
	}
	return outdates;
}

/* A failed command changes nothing, whatever it had done by then. */
static bool run_edit(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *text = args_text(args);

	if (!stepper_check_idle(repl->stepper, err))
		return false;
	bool was_saved = !repl_has_edits(repl);
	const struct change *change = history_begin(repl->history, text);
	bool done = run_command(repl, args, err);

	if (done && journal_position(repl->graph) != change->start) {
		if (repl->graph->measurement && outdates_measurement(repl->graph, change->start)) {
			edit_set_measurement(repl->graph, NULL);
			repl_note(repl,
				  "the measured shapes no longer hold; `measure` takes them again");
		}
		history_add_rewrite(repl->history, change->command, NULL);
		history_commit(repl->history);
		if (was_saved && args->command == &cmd_measure)
			repl_mark_saved(repl);
	} else {
		history_abandon(repl->history);
	}
	return done;
}

static bool dispatch(struct repl *repl, const struct statement *statement, const struct args *args,
		     GError **err)
{
	if (statement->shell)
		return shell_run(repl, statement->shell, err);
	return (args->command->traits & CMD_EDITS_GRAPH ? run_edit : run_command)(repl, args, err);
}

bool run_statement(struct repl *repl, const struct statement *statement, const char *place)
{
	g_autoptr(GError) error = NULL;
	struct out *outer = repl->out;
	struct args args = { 0 };
	struct sink sink;
	bool done = false, answered = false, was_redirected = repl->redirected;

	if ((statement->shell || prepare(repl, statement, &args, &error)) &&
	    sink_open(&sink, repl, statement, &error)) {
		repl->out = &sink.out;
		repl->redirected |= statement->redirection != TO_SCREEN;
		done = dispatch(repl, statement, &args, &error);
		repl->out = outer;
		repl->redirected = was_redirected;
		answered = sink.out.used;
		if (!sink_close(&sink, !interrupted && (done || sink.out.used),
				error ? NULL : &error))
			done = answered = false;
	}
	if (error)
		report(repl, place, error, answered);
	g_clear_pointer(&args.words, g_ptr_array_unref);
	return done;
}

bool run_goes_on(const struct repl *repl, bool all_well)
{
	return (all_well || repl->keep_going) && !repl->quitting && !interrupted && !ferror(stdout);
}

bool run_line(struct repl *repl, const char *line, const char *place)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) statements = parse_line(line, repl->variables, &error);
	bool all_well = statements;

	if (!statements)
		run_report(repl, place, error);
	for (guint i = 0; statements && i < statements->len && run_goes_on(repl, all_well); i++)
		all_well &= run_statement(repl, statements->pdata[i], place);
	return all_well;
}

static bool run_script_line(struct repl *repl, const char *line, size_t length, const char *place)
{
	g_autoptr(GError) error = NULL;

	if (strlen(line) != length)
		error_set(&error,
			  "this is not UTF-8 text; it may be UTF-16, or a model given as a script");
	else if (place && strchr(line, '\r')) /* a first comment would swallow the whole script */
		error_set(&error,
			  "a carriage return stands alone here; end the lines with LF or CRLF");
	else
		return run_line(repl, line, place);
	run_report(repl, place, error);
	return false;
}

bool run_stream(struct repl *repl, FILE *stream, const char *name)
{
	bool all_well = true, at_prompt = repl->at_prompt;
	g_autofree char *line = NULL;
	size_t capacity = 0;
	ssize_t length;

	repl->at_prompt = false;
	for (long number = 1;
	     run_goes_on(repl, all_well) && (length = getline(&line, &capacity, stream)) >= 0;
	     number++) {
		g_autofree char *place = name ? g_strdup_printf("%s:%ld", name, number) : NULL;
		size_t skipped =
			g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

		while (length > skipped && line[length - 1] && strchr("\r\n", line[length - 1]))
			line[--length] = '\0';
		all_well &= run_script_line(repl, line + skipped, length - skipped, place);
	}
	repl->at_prompt = at_prompt;
	if (!ferror(stream) || interrupted)
		return all_well;
	g_autoptr(GError) error = NULL;

	error_set(&error, "cannot read the commands: %s", g_strerror(errno));
	run_report(repl, name, error);
	clearerr(stream);
	return false;
}

bool run_file(struct repl *repl, const char *path, GError **err)
{
	bool is_stdin = !strcmp(path, "-");

	if (repl->source_depth == MAX_SOURCE_DEPTH)
		return fail(err, "scripts nest deeper than the limit of %d", MAX_SOURCE_DEPTH);
	if (!is_stdin && g_file_test(path, G_FILE_TEST_IS_DIR))
		return fail(err, "%s: it is a folder, not a file", path);
	FILE *file = is_stdin ? stdin : fopen(path, "re");

	if (!file)
		return fail(err, "%s: %s", path, g_strerror(errno));
	repl->source_depth++;
	bool all_well = run_stream(repl, file, is_stdin ? "<stdin>" : path);

	repl->source_depth--;
	if (!is_stdin)
		fclose(file);
	return all_well;
}
