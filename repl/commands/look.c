/* Looking at what the model holds. */
#include "passes/census.h"
#include "repl/lets.h"
#include "repl/selector.h"
#include "views/details.h"
#include "views/listing.h"
#include "views/overview.h"

static bool info_run(struct repl *repl, const struct args *args, GError **err)
{
	view_info(repl->out, repl->graph, repl->shapes);
	return true;
}

const struct command cmd_info = {
	.name = "info",
	.topic = "Look",
	.summary = "sum up the model",
	.details = "Its format, size, inputs, outputs and ops. Nodes in If and Loop bodies count.",
	.example = "info",
	.traits = CMD_NEEDS_GRAPH,
	.run = info_run,
};

/* An empty list is an answer, but a silent one would look like a fault. */
static void note_if_empty(struct repl *repl, const struct args *args, guint found, const char *kind)
{
	if (found || repl->out->json)
		return;
	g_autofree char *hint =
		args_count(args) ? selector_hint(repl->graph, args_word(args, 0)) : g_strdup("");

	repl_note(repl, "no %s matches%s", kind, hint);
}

static bool nodes_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select(repl, args, 0, G_MAXUINT, err);

	if (!selection)
		return false;
	g_autoptr(GPtrArray) nodes = selection_nodes(selection);

	note_if_empty(repl, args, nodes->len, "node");
	view_nodes(repl->out, repl->shapes, nodes);
	return true;
}

const struct command cmd_nodes = {
	.name = "nodes",
	.topic = "Look",
	.summary = "list nodes in program order",
	.details = "Each with its id, op, name and result. The nodes of a block follow its owner.",
	.example = "nodes op:Conv&scope:layer1",
	.params = { { "SEL", ARG_SELECTOR, .optional = true, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = nodes_run,
};

static bool values_run(struct repl *repl, const struct args *args, GError **err)
{
	g_auto(MixedSelection) mixed = { 0 };

	if (!args_select_mixed(repl, args, 0, G_MAXUINT, false, &mixed, err))
		return false;
	g_autoptr(GArray) values = mixed_values(repl, &mixed);

	note_if_empty(repl, args, values->len, "value");
	view_known_values(repl->out, values, repl->shapes, true);
	return true;
}

const struct command cmd_values = {
	.name = "values",
	.topic = "Look",
	.summary = "list values with their types and shapes",
	.details = "Inputs and weights come first, then results in program order.",
	.example = "values is:param",
	.params = { { "SEL", ARG_OPERAND, .optional = true, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH | CMD_TAKES_LETS,
	.run = values_run,
};

/* The first of them becomes the cursor of the full-screen view. */
static void point_at(struct repl *repl, const struct selection *selection)
{
	uint32_t node = bitset_next(selection->nodes, 0), value = bitset_next(selection->values, 0);

	repl->answer_node = node < selection->nodes->size ? graph_node(repl->graph, node) : NULL;
	repl->answer_value =
		value < selection->values->size ? graph_value(repl->graph, value) : NULL;
}

static bool show_run(struct repl *repl, const struct args *args, GError **err)
{
	g_auto(MixedSelection) mixed = { 0 };

	if (!args_select_mixed(repl, args, 0, G_MAXUINT, true, &mixed, err))
		return false;
	g_autoptr(GArray) rows = lets_describe(mixed.lets);

	if (rows->len && mixed.selection)
		return fail(err, "show the model's values and those of `let` apart");
	if (rows->len) {
		view_lets(repl->out, rows);
		return true;
	}
	view_details(repl->out, repl->shapes, mixed.selection);
	point_at(repl, mixed.selection);
	return true;
}

const struct command cmd_show = {
	.name = "show",
	.topic = "Look",
	.summary = "show a node or value in full",
	.details = "Its scope, attributes, inputs and their producers, outputs and users.",
	.example = "show /conv1/Conv",
	.params = { { "SEL", ARG_OPERAND, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH | CMD_TAKES_LETS,
	.run = show_run,
};

static bool keep_scopes(const struct graph *graph, GArray *counts, const char *word, GError **err)
{
	const char *pattern = word + (g_str_has_prefix(word, "scope:") ? strlen("scope:") : 0);
	g_autoptr(Bitset) wanted = selector_scopes(graph, pattern);
	struct scope_count *all = (struct scope_count *)counts->data;
	guint kept = 0;

	for (guint i = 0; i < counts->len; i++)
		if (bitset_has(wanted, all[i].scope->id))
			all[kept++] = all[i];
	g_array_set_size(counts, kept);
	if (kept)
		return true;
	g_autofree char *selector = g_strconcat("scope:", pattern, NULL);
	g_autofree char *hint = selector_hint(graph, selector);

	return fail(err, "no scope matches `%s`%s", pattern, hint);
}

static bool scopes_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(GArray) counts = census_scopes(repl->graph);
	const char *levels = args_flag(args, "depth");
	uint64_t depth = 0;

	if ((levels && !parse_count(levels, "the depth", 1, &depth, err)) ||
	    (args_count(args) && !keep_scopes(repl->graph, counts, args_word(args, 0), err)))
		return false;
	view_scopes(repl->out, counts, depth);
	return true;
}

const struct command cmd_scopes = {
	.name = "scopes",
	.topic = "Look",
	.summary = "show the tree of module scopes",
	.details =
		"With the nodes and parameters in each. Scopes come from node names and from the "
		"exporter's metadata.",
	.example = "scopes layer1 --depth 2",
	.params = { { "SCOPE", ARG_SCOPE, .optional = true } },
	.flags = { { "depth", .value = { "N" }, .summary = "show N levels" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = scopes_run,
};
