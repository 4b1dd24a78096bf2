/* Opening models, running scripts, and leaving. */
#include "repl/command.h"
#include "repl/run.h"
#include "views/overview.h"

static bool load_path(struct repl *repl, const char *path, const char *method, const char *weights,
		      GError **err)
{
	if (!repl_may_drop_edits(repl, "load", err) || !repl_load(repl, path, method, weights, err))
		return false;
	/* The old model is gone, so it is too late to give up. */
	interrupted = false;
	view_banner(repl->out, repl->graph);
	return true;
}

static bool load_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *path = args_path(args, 0);
	g_autofree char *weights = args_flag_path(args, "weights");

	return load_path(repl, path, args_flag(args, "method"), weights, err);
}

const struct command cmd_load = {
	.name = "load",
	.topic = "Files",
	.summary = "open a model",
	.details = "FILE may be the folder of a Paddle model. Weights stay on disk. If the file "
		   "cannot be read, the open model stays.",
	.example = "load resnet18.onnx",
	.params = { { "FILE", ARG_FILE } },
	.flags = { { "method", .value = { "NAME" },
		     .summary = "open this method of a TorchScript module" },
		   { "weights", .value = { "FILE", ARG_FILE },
		     .summary = "read a Paddle program's weights from this file or folder" } },
	.run = load_run,
};

static bool reload_run(struct repl *repl, const struct args *args, GError **err)
{
	if (!repl_check_model(repl, err))
		return false;
	if (repl->is_trace)
		return fail(err, "a trace has no file to read again%s",
			    repl_set_aside(repl) ? "; `trace back` returns to the model" : "");
	g_autofree char *path = g_strdup(model_path(repl->graph));

	return load_path(repl, path, repl->method, repl->weights, err);
}

const struct command cmd_reload = {
	.name = "reload",
	.topic = "Files",
	.summary = "read the model's file again",
	.details = "Starts afresh: edits, their history and breakpoints are dropped.",
	.example = "reload",
	.run = reload_run,
};

static bool source_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *path = args_path(args, 0);
	g_autoptr(GError) unreadable = NULL;
	bool all_well = run_file(repl, path, &unreadable);

	if (unreadable)
		return fail(err, "%s", unreadable->message);
	if (all_well && repl->out->json)
		out_json(repl->out, json_pack("{so}", "file", json_text(path)));
	return all_well;
}

const struct command cmd_source = {
	.name = "source",
	.topic = "Files",
	.summary = "run the commands in a file",
	.details = "The script stops at its first failure, and the error names the file and line.",
	.example = "source checks.nndb",
	.params = { { "FILE", ARG_FILE } },
	.run = source_run,
};

static bool echo_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint i = 0; i < args_count(args); i++)
		g_string_append_printf(text, "%s%s", i ? " " : "", args_word(args, i));
	if (repl->out->json)
		out_json(repl->out, json_pack("{so}", "text", json_text(text->str)));
	else
		out_line(repl->out, "%s", text->str);
	return true;
}

const struct command cmd_echo = {
	.name = "echo",
	.topic = "Files",
	.summary = "print some words",
	.details = "$NAME stands for a value given with -D.",
	.example = "echo checking the encoder",
	.params = { { "WORD", .optional = true, .repeats = true } },
	.traits = CMD_TAKES_ANY_WORD,
	.run = echo_run,
};

static bool quit_run(struct repl *repl, const struct args *args, GError **err)
{
	guint64 status = 0;

	if (args_count(args) &&
	    !g_ascii_string_to_unsigned(args_word(args, 0), 10, 0, 255, &status, NULL))
		return fail(err, "the exit status must be from 0 to 255, not `%s`",
			    args_word(args, 0));
	if (!repl_may_drop_edits(repl, "quit", err))
		return false;
	repl->quitting = true;
	repl->quit_status = args_count(args) ? (int)status : -1;
	if (repl->out->json)
		out_json(repl->out, json_object());
	return true;
}

const struct command cmd_quit = {
	.name = "quit",
	.topic = "Files",
	.summary = "leave nndb",
	.details = "Ctrl-D at the prompt does the same.",
	.example = "quit",
	.params = { { "STATUS", .optional = true } },
	.run = quit_run,
};
