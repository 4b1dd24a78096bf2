/* Which engines there are, and what they run on. */
#include "ir/engines/shim_build.h"
#include "repl/command.h"

static void tell_step(const char *step, void *data)
{
	struct out *out = data;

	if (out->json)
		return;
	out_line(out, "%s", step);
	fflush(out->stream);
}

static bool build(struct repl *repl, GError **err)
{
	g_autoptr(GPtrArray) all =
		installations_find(&(struct engine_settings){ 0 }, ENGINE_LIBTORCH, err);
	const struct installation *libtorch =
		all ? installations_first(all, ENGINE_LIBTORCH, err) : NULL;

	if (!libtorch)
		return false;
	bool needed = !g_file_test(libtorch->shim, G_FILE_TEST_EXISTS);
	g_autofree char *plan = g_strdup_printf("building the shim for libtorch %s in %s",
						libtorch->version, libtorch->root);

	if (needed) {
		tell_step(plan, repl->out);
		g_auto(GStrv) complaints = NULL;
		bool built = shim_build(libtorch, tell_step, repl->out, &complaints, err);
		struct out errors = repl_out(repl, stderr, false);

		for (char **line = complaints; line && *line; line++)
			out_line(&errors, "%s", *line);
		if (!built)
			return false;
	}
	if (repl->out->json)
		out_json(repl->out,
			 json_pack("{sosb}", "shim", json_text(libtorch->shim), "built", needed));
	else
		out_line(repl->out, needed ? "built %s" : "%s is up to date", libtorch->shim);
	return true;
}

static bool engines_run(struct repl *repl, const struct args *args, GError **err)
{
	return build(repl, err);
}

const struct command cmd_engines = {
	.name = "engines",
	.topic = "Run",
	.summary = "build the shim for libtorch",
	.details = "`engines build` compiles the small library through which nndb uses libtorch.",
	.example = "engines build",
	.params = { { "ACTION", ARG_CHOICE, .choices = "build" } },
	.run = engines_run,
};
