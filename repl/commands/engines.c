/* Which engines there are, and what they run on. */
#include "views/engines.h"
#include "ir/engines/places.h"
#include "ir/engines/shim_build.h"
#include "ir/graph/torch.h"
#include "repl/command.h"

static const struct literal *ask_about(struct engines *engines, enum engine_kind kind,
				       struct arena *arena, GError **err)
{
	return engines_serve(engines, kind, RECORD(FIELD("do", literal_string("about"))), arena,
			     err);
}

static bool starts(struct engines *engines, enum engine_kind kind, GError **err)
{
	g_auto(Arena) arena = { 0 };

	return ask_about(engines, kind, &arena, err);
}

static void examine(struct engines *engines, enum engine_kind kind, struct engine_report *report,
		    struct arena *arena)
{
	if (!(report->copies = installations_find(&engines->settings, kind, &report->problem)))
		return;
	if ((report->copy = installations_choose(report->copies, kind, &report->problem)))
		report->about = ask_about(engines, kind, arena, &report->problem);
	else
		report->copy = installations_first(report->copies, kind, NULL);
}

static bool list(struct repl *repl, GError **err)
{
	struct engine_report reports[ENGINE_COUNT] = { 0 };
	g_auto(Arena) arena = { 0 };

	for (int kind = 0; kind < ENGINE_COUNT; kind++)
		examine(repl->engines, kind, &reports[kind], &arena);
	if (!interrupted)
		view_engines(repl->out, &repl->engines->settings, reports);
	for (int kind = 0; kind < ENGINE_COUNT; kind++) {
		g_clear_pointer(&reports[kind].copies, g_ptr_array_unref);
		g_clear_error(&reports[kind].problem);
	}
	return keep_going(err);
}

static void tell_step(const char *step, void *data)
{
	struct out *out = data;

	if (out->json)
		return;
	out_line(out, "%s", step);
	fflush(out->stream);
}

static bool compile(struct repl *repl, const struct installation *libtorch, GError **err)
{
	g_autofree char *plan = g_strdup_printf("building the shim for libtorch %s in %s",
						libtorch->version, libtorch->root);
	g_auto(GStrv) complaints = NULL;
	struct out errors = repl_out(repl, stderr, false);

	if (!repl_release_engines(repl, err))
		return false;
	tell_step(plan, repl->out);
	bool built = shim_build(libtorch, tell_step, repl->out, &complaints, err);

	for (char **line = complaints; line && *line; line++)
		out_line(&errors, "%s", *line);
	return built;
}

static bool build(struct repl *repl, GError **err)
{
	g_autoptr(GPtrArray) all =
		installations_find(&repl->engines->settings, ENGINE_LIBTORCH, err);
	const struct installation *libtorch =
		all ? installations_first(all, ENGINE_LIBTORCH, err) : NULL;

	if (!libtorch)
		return false;
	bool needed = !g_file_test(libtorch->shim, G_FILE_TEST_EXISTS);

	if (needed &&
	    (!compile(repl, libtorch, err) || !starts(repl->engines, ENGINE_LIBTORCH, err)))
		return false;
	if (repl->out->json)
		out_json(repl->out,
			 json_pack("{sosb}", "shim", json_text(libtorch->shim), "built", needed));
	else
		out_line(repl->out, needed ? "built %s" : "%s is up to date", libtorch->shim);
	return true;
}

/* A bare word is a package. */
static GPtrArray *find_libraries(struct repl *repl, const char *word, GError **err)
{
	if (strpbrk(word, "/.")) {
		g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

		g_ptr_array_add(paths, g_canonicalize_filename(word, NULL));
		if (g_file_test(word, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&paths);
		error_set(err, "there is no file %s", word);
		return NULL;
	}
	g_autoptr(GPtrArray) all =
		installations_find(&repl->engines->settings, ENGINE_LIBTORCH, err);
	const struct installation *libtorch =
		all ? installations_choose(all, ENGINE_LIBTORCH, err) : NULL;
	g_autoptr(GPtrArray) paths = libtorch ? installation_operators(libtorch, word) : NULL;

	if (paths && paths->len)
		return g_steal_pointer(&paths);
	if (paths)
		error_set(err,
			  "found no library of `%s` beside the libtorch in %s; install the package "
			  "there, or give the library's path",
			  word, libtorch->root);
	return NULL;
}

static bool load(struct repl *repl, const char *word, GError **err)
{
	GPtrArray *libraries = repl->engines->settings.libraries;
	g_autoptr(GPtrArray) paths = find_libraries(repl, word, err);
	json_auto_t *loaded = json_array();
	guint had = libraries->len;

	if (!paths || !repl_release_engines(repl, err))
		return false;
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *path = path_resolve(paths->pdata[i]);

		json_array_append_new(loaded, json_text(path));
		if (path && !g_ptr_array_find_with_equal_func(libraries, path, g_str_equal, NULL))
			g_ptr_array_add(libraries, g_steal_pointer(&path));
	}
	if (!starts(repl->engines, ENGINE_LIBTORCH, err)) {
		g_ptr_array_set_size(libraries, (gint)had);
		return false;
	}
	if (repl->out->json)
		out_json(repl->out, json_pack("{sO}", "libraries", loaded));
	for (guint i = had; !repl->out->json && i < libraries->len; i++)
		out_line(repl->out, "loaded %s", (char *)libraries->pdata[i]);
	if (!repl->out->json && had == libraries->len)
		out_line(repl->out, "%s is loaded already", word);
	return true;
}

static bool engines_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *library = args_path(args, 1);

	if (!args_count(args))
		return list(repl, err);
	if (!strcmp(args_word(args, 0), "build"))
		return library ? fail(err,
				      "`engines build` takes nothing more; choose the libtorch "
				      "with `set libtorch PATH`")
			       : build(repl, err);
	return library ? load(repl, library, err)
		       : fail(err, "say what to load: a library's path, or a package such as "
				   "torchvision");
}

const struct command cmd_engines = {
	.name = "engines",
	.topic = "Run",
	.summary = "show the engines that were found, or set up libtorch",
	.details =
		"ONNX Runtime and libtorch are looked for in your Python environments and the "
		"system's folders, or where `set` says. `engines build` compiles, once, the shim "
		"through which nndb uses your libtorch. `engines load` adds a library of operators "
		"to it: a path, or a package such as torchvision.",
	.example = "engines",
	.params = { { "ACTION", ARG_CHOICE, .optional = true, .choices = "build|load" },
		    { "LIBRARY", ARG_FILE, .optional = true } },
	.run = engines_run,
};

/* The open model's engine must take the device. Without a model, either will do. */
static bool device_is_there(struct repl *repl, GError **err)
{
	g_autoptr(GString) reasons = g_string_new(NULL);

	for (int kind = 0; kind < ENGINE_COUNT; kind++) {
		g_autoptr(GError) cause = NULL;

		if (repl->graph && graph_is_torch(repl->graph) != (kind == ENGINE_LIBTORCH))
			continue;
		if (starts(repl->engines, kind, &cause))
			return true;
		g_string_append_printf(reasons, "%s%s", reasons->len ? "; " : "", cause->message);
	}
	return fail(err, "cannot run on %s: %s", device_word(repl->engines->settings.cuda).text,
		    reasons->str);
}

static bool device_run(struct repl *repl, const struct args *args, GError **err)
{
	struct engine_settings *settings = &repl->engines->settings;
	int before = settings->cuda, wanted = before;

	if (args_count(args) && !parse_device(args_word(args, 0), &wanted, err))
		return false;
	if (wanted != before && !repl_release_engines(repl, err))
		return false;
	settings->cuda = wanted;
	if (args_count(args) && wanted >= 0 && !device_is_there(repl, err)) {
		settings->cuda = before;
		return false;
	}
	if (repl->out->json)
		out_json(repl->out, json_pack("{ss}", "device", device_word(wanted).text));
	else
		out_line(repl->out, "%s", device_word(wanted).text);
	return true;
}

static void complete_device(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	g_ptr_array_add(words, "cpu|cuda");
}

const struct command cmd_device = {
	.name = "device",
	.topic = "Run",
	.summary = "choose the CPU or a GPU for runs",
	.details =
		"DEVICE is cpu, cuda or cuda:N. A GPU that the engine cannot use is refused, and "
		"the device stays as it was.",
	.example = "device cpu",
	.params = { { "DEVICE", .optional = true, .complete = complete_device } },
	.run = device_run,
};
