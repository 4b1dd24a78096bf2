/* Drawing. */
#include "repl/command.h"
#include "views/drawing/image.h"

/* The model's file, and the selectors. */
static char *title_of(const struct repl *repl, const struct args *args)
{
	const struct data_file *file = repl->graph->files->pdata[0];
	g_autofree char *name = g_path_get_basename(file->path);
	GString *title = g_string_new(name);

	for (guint i = 0; i < args_count(args); i++)
		g_string_append_printf(title, "%s %s", i ? "" : ":", args_word(args, i));
	return g_string_free(title, false);
}

static void report(struct out *out, const struct picture *picture, const char *path)
{
	guint boxes = picture->boxes->len;

	if (out->json) {
		out_json(out,
			 json_pack("{so ss sI sI sb}", "file", json_text(path), "format",
				   image_format(path, NULL), "nodes", (json_int_t)picture->n_nodes,
				   "boxes", (json_int_t)boxes, "folded", picture->folded));
		return;
	}
	out_line(out, "%s: %u node%s %s %u box%s", path, picture->n_nodes, plural(picture->n_nodes),
		 picture->folded ? "folded into" : "in", boxes, boxes == 1 ? "" : "es");
	if (picture->folded) {
		out_text(out, STYLE_FAINT, "to see more, select a part or raise --limit");
		out_newline(out);
	}
}

static bool render_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *path = args_flag_path(args, "output");
	const char *limit_text = args_flag(args, "limit");
	uint64_t limit = DEFAULT_BOX_LIMIT;

	if (!path)
		return fail(err, "render needs -o FILE, ending with " IMAGE_EXTENSIONS);
	if (!image_format(path, err) ||
	    (limit_text && !parse_count(limit_text, "--limit", MIN_BOX_LIMIT, &limit, err)))
		return false;
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, G_MAXUINT, err);

	if (!selection)
		return false;
	g_autofree char *title = title_of(repl, args);
	struct picture_request request = { selection, repl->shapes, .limit = MIN(limit, G_MAXINT32),
					   .title = title };
	g_autoptr(Picture) picture = image_write(&request, path, err);

	if (picture)
		report(repl->out, picture, path);
	return picture;
}

const struct command cmd_render = {
	.name = "render",
	.topic = "Look",
	.summary = "draw nodes as SVG, PNG, PDF or DOT",
	.details = "Edges show shapes, scopes are clusters, and weights and constants are rows in "
		   "their users. A large selection is folded by scope, or else into runs of nodes.",
	.example = "render scope:layer2.0 -o block.svg",
	.params = { { "SEL", ARG_SELECTOR, .optional = true, .repeats = true } },
	.flags = { { "output", 'o', { "FILE", ARG_FILE }, "write this " IMAGE_EXTENSIONS " file" },
		   { "limit", .value = { "N" }, .summary = "draw at most N boxes (200)" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = render_run,
};
