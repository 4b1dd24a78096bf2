/* Drawing. */
#include "ir/graph/paddle_nodes.h"
#include "ir/graph/walk.h"
#include "repl/baseline.h"
#include "repl/command.h"
#include "views/drawing/image.h"
#include "views/drawing/printout.h"
#include "views/overview.h"

#define DETAILS "bare|low|normal|full"

/* The model's file, and the selectors. */
static char *title_of(const struct repl *repl, const struct args *args)
{
	g_autofree char *name = g_path_get_basename(model_path(repl->graph));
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

static void mark_users(const struct value *value, uint8_t *marks)
{
	for_each_use (use, value)
		if (use->node->op != OP_RETURN && !marks[use->node->id])
			marks[use->node->id] = MARK_CHANGED;
}

/* An enum mark for each node. A weight is drawn inside its users, so they bear its change. */
static uint8_t *marks_of(const struct graph *graph, const struct diff *diff)
{
	uint8_t *marks = g_malloc0(graph->nodes->len + 1);

	for (guint i = 0; i < diff->list->len; i++) {
		const struct diff_entry *difference =
			&g_array_index(diff->list, struct diff_entry, i);
		const struct node *node = difference->node;

		if (diff->other && !difference->after)
			continue;
		if (node && node->op != OP_RETURN)
			marks[node->id] = !difference->before ? MARK_ADDED
					  : difference->after ? MARK_CHANGED
							      : MARK_REMOVED;
		else if (difference->value && difference->before)
			mark_users(difference->value, marks);
	}
	return marks;
}

/* These are then tucked into their removed users, and do not each get a stub. */
static void select_removed_constants(struct selection *selection, const uint8_t *marks)
{
	const struct graph *graph = selection->graph;
	g_autoptr(Bitset) read = bitset_new(graph->values->len);

	for_each_bit (id, selection->nodes)
		for (uint32_t i = 0; i < graph_node(graph, id)->n_in; i++)
			if (graph_node(graph, id)->in[i])
				bitset_add(read, graph_node(graph, id)->in[i]->id);
	for (guint id = 0; id < graph->nodes->len; id++) {
		const struct node *node = graph_node(graph, id);

		if (marks[id] == MARK_REMOVED &&
		    (node->op == OP_CONSTANT || node->op == OP_PRIM_CONSTANT ||
		     node_is_paddle_constant(node)) &&
		    node_output(node, 0) && !node->out[0]->uses &&
		    bitset_has(read, node->out[0]->id))
			selection_add_node(selection, node);
	}
}

/* With no selectors, what differs and its neighbours; with some, what was removed beside them. */
static void select_marked(struct selection *selection, const uint8_t *marks, bool is_given)
{
	const struct graph *graph = selection->graph;

	for (guint id = 0; id < graph->nodes->len && !is_given; id++)
		if (marks[id] && marks[id] != MARK_REMOVED)
			selection_add_node(selection, graph_node(graph, id));
	if (!is_given)
		selection_widen(selection, 1);
	for (guint id = 0; id < graph->nodes->len; id++) {
		const struct node *node = graph_node(graph, id);
		bool is_near = !is_given;

		for (uint32_t i = 0; marks[id] == MARK_REMOVED && i < node->n_in + node->n_out;
		     i++) {
			const struct value *value =
				i < node->n_in ? node->in[i] : node->out[i - node->n_in];

			is_near |= value && bitset_has(selection->values, value->id);
		}
		if (marks[id] == MARK_REMOVED && is_near)
			selection_add_node(selection, node);
	}
	select_removed_constants(selection, marks);
}

static struct selection *select_diff(struct repl *repl, const struct args *args, uint8_t **marks,
				     GError **err)
{
	g_autofree char *baseline = args_flag_path(args, "from");
	g_autoptr(Diff) diff = diff_from_baseline(repl, baseline, err);
	g_autoptr(Selection) selection = NULL;

	if (diff)
		selection = args_count(args) ? args_select_some(repl, args, 0, G_MAXUINT, err)
					     : selection_new(repl->graph);
	if (!selection)
		return NULL;
	*marks = marks_of(repl->graph, diff);
	select_marked(selection, *marks, args_count(args));
	if (diff->other)
		repl_note(repl, "nodes that only %s has are not drawn; `diff` lists them",
			  baseline);
	return selection_is_empty(selection) ? selection_of_all(repl->graph)
					     : g_steal_pointer(&selection);
}

/* What a drawing in characters is to look like. */
static bool parse_printout(const struct out *out, const struct args *args,
			   struct printout_request *request, GError **err)
{
	const char *detail = args_flag(args, "detail"), *width_text = args_flag(args, "width");
	int choice = detail ? parse_choice(detail, DETAILS, err) : DETAIL_NORMAL;
	uint64_t width = out->is_terminal && !out->json ? out->width : G_MAXINT;

	if (choice < 0 ||
	    (width_text && !parse_count(width_text, "--width", MIN_PRINTOUT_WIDTH, &width, err)))
		return false;
	*request = (struct printout_request){
		.look = { choice, out->unicode && !args_flag(args, "ascii") },
		.width = MIN(width, G_MAXINT),
		.good_width = width_text ? MIN(width, G_MAXINT) : out->width,
		.may_lower = !detail,
		.may_fold = !detail && !args_flag(args, "limit"),
	};
	return canvas_can_draw(err);
}

static bool suits_file(const struct args *args, const char *path, GError **err)
{
	static const char *const flags[] = { "detail", "width", "ascii" };

	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		if (args_flag(args, flags[i]))
			return fail(err, "--%s is for a drawing in characters, without -o",
				    flags[i]);
	return image_format(path, err);
}

static bool render_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *path = args_flag_path(args, "output");
	const char *limit_text = args_flag(args, "limit");
	uint64_t limit = path ? DEFAULT_BOX_LIMIT : DEFAULT_PRINTOUT_LIMIT;
	struct printout_request printout;

	if (!(path ? suits_file(args, path, err)
		   : parse_printout(repl->out, args, &printout, err)) ||
	    (limit_text && !parse_count(limit_text, "--limit", MIN_BOX_LIMIT, &limit, err)))
		return false;
	if (!path && limit > MAX_CANVAS_BOXES)
		return fail(err,
			    "a drawing in characters has at most %d boxes; for more, use -o FILE",
			    MAX_CANVAS_BOXES);
	g_autofree uint8_t *marks = NULL;
	g_autoptr(Selection) selection = args_flag(args, "diff") || args_flag(args, "from")
						 ? select_diff(repl, args, &marks, err)
						 : args_select_some(repl, args, 0, G_MAXUINT, err);

	if (!selection)
		return false;
	g_autofree char *title = title_of(repl, args);
	struct picture_request request = { selection,      repl->shapes,
					   marks,          .limit = MIN(limit, G_MAXINT32),
					   .title = title, .profile = repl_profile(repl) };

	if (!path)
		return print_picture(repl->out, &request, &printout, err);
	g_autoptr(Picture) picture = image_write(&request, path, err);

	if (picture)
		report(repl->out, picture, path);
	return picture;
}

const struct command cmd_render = {
	.name = "render",
	.topic = "Look",
	.summary = "draw nodes here, or as SVG, PNG, PDF or DOT",
	.details = "Edges show shapes, scopes are clusters, and weights and constants are rows in "
		   "their users. A large selection is folded by scope, or else into runs of nodes.",
	.example = "render scope:layer2.0",
	.params = { { "SEL", ARG_SELECTOR, .optional = true, .repeats = true } },
	.flags = { { "output", 'o', { "FILE", ARG_FILE }, "write this " IMAGE_EXTENSIONS " file" },
		   { "limit", .value = { "N" },
		     .summary = "draw at most N boxes (100; in a file 200)" },
		   { "detail", .value = { DETAILS, ARG_CHOICE, .choices = DETAILS },
		     .summary = "how much a box says" },
		   { "width", .value = { "N" }, .summary = "fit into N columns (the terminal's)" },
		   { "ascii", .summary = "draw with - | and +" },
		   { "diff", .summary = "mark what differs from the graph as loaded" },
		   { "from", .value = { "POINT|MODEL", ARG_FILE },
		     .summary = "the same, from a point in the history or a file" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = render_run,
};
