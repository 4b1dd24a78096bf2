/* Writing the model to a file. */
#include "ir/formats/save.h"

#include "ir/formats/destination.h"
#include "repl/command.h"
#include "views/overview.h"
#include "views/words.h"

/* The file that we have just written is the one to watch from now on. */
static void watch_own_file(struct repl *repl, const char *path)
{
	const char *loaded = model_path(repl->graph);

	if (repl->is_trace || !same_file(loaded, path))
		return;
	g_clear_pointer(&repl->saved_over, data_file_free);
	repl->saved_over = data_file_open(loaded);
	repl->warned_stale = false;
}

static void view_saved(struct out *out, const char *path, const struct saved *saved)
{
	if (out->json)
		out_json(out, json_pack("{so sI so}", "file", json_text(path), "bytes",
					(json_int_t)saved->bytes, "data_file",
					json_text(saved->data_file)));
	else if (saved->data_file && g_file_test(saved->data_file, G_FILE_TEST_IS_DIR))
		out_line(out, "saved %s and a file for each weight: %s", path,
			 bytes_word((double)saved->bytes).text);
	else if (saved->data_file)
		out_line(out, "saved %s and %s: %s", path, saved->data_file,
			 bytes_word((double)saved->bytes).text);
	else
		out_line(out, "saved %s: %s", path, bytes_word((double)saved->bytes).text);
}

static bool save_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *path = args_path(args, 0);
	struct save_options options = { .with_shapes = args_flag(args, "shapes"),
					.engines = repl->engines };
	g_auto(Saved) saved = { 0 };

	if (args_flag(args, "external") && args_flag(args, "inline"))
		return fail(err, "give --external or --inline, not both");
	if (args_flag(args, "external"))
		options.weights = WEIGHTS_EXTERNAL;
	if (args_flag(args, "inline"))
		options.weights = WEIGHTS_INLINE;
	if (!graph_save(repl->graph, repl->shapes, path, options, &saved, err))
		return false;
	/* The old file is gone, so it is too late to give up. */
	interrupted = false;
	repl_mark_saved(repl);
	watch_own_file(repl, path);
	repl_note_all(repl, saved.remarks);
	view_saved(repl->out, path, &saved);
	return true;
}

const struct command cmd_save = {
	.name = "save",
	.topic = "Files",
	.summary = "write the model as it is now",
	.details = "FILE ends in .onnx, or in .pt for a PyTorch model. A Paddle model is saved as "
		   "it was read, as .pdmodel, __model__ or .json, or converted to .onnx. FILE may "
		   "be the open model. An error or Ctrl-C leaves the old files whole. ONNX weights "
		   "go to FILE.data if they were external, or past 2 GB.",
	.example = "save fixed.onnx --shapes",
	.params = { { "FILE", ARG_FILE } },
	.flags = { { "external", .summary = "put the weights in FILE.data" },
		   { "inline", .summary = "put the weights in FILE itself" },
		   { "shapes", .summary = "declare the inferred shapes, for other viewers" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = save_run,
};
