/* Asking for shapes, and giving sizes to the inputs' symbols. */
#include "ir/graph/journal.h"
#include "ir/graph/suggest.h"
#include "repl/lets.h"
#include "views/listing.h"
#include "views/overview.h"

static bool shape_run(struct repl *repl, const struct args *args, GError **err)
{
	g_auto(MixedSelection) mixed = { 0 };

	if (!args_select_mixed(repl, args, 0, G_MAXUINT, true, &mixed, err))
		return false;
	g_autoptr(GArray) values = mixed_values(repl, &mixed);

	view_known_values(repl->out, values, repl->shapes, false);
	return true;
}

const struct command cmd_shape = {
	.name = "shape",
	.topic = "Shapes",
	.summary = "infer the type and shape of a value",
	.details = "Dynamic dimensions are formulas over the inputs' symbols, and ? is unknown. A "
		   "small tensor also shows its contents.",
	.example = "shape /layer4/layer4.1/Add",
	.params = { { "SEL", ARG_OPERAND, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH | CMD_TAKES_LETS,
	.run = shape_run,
};

static const char *find_symbol(struct shapes *shapes, const char *name, GError **err)
{
	const GArray *symbols = shapes_input_symbols(shapes);
	g_autoptr(GString) names = g_string_new(NULL);
	struct suggestion near = { name };
	const char *spelled = NULL;

	for (guint i = 0; i < symbols->len; i++) {
		const struct input_symbol *symbol = &g_array_index(symbols, struct input_symbol, i);
		const char *own = dim_as_symbol(symbol->symbol)->name;

		if (!strcmp(own, name))
			return own;
		if (!spelled && !g_strcmp0(symbol->spelling, name))
			spelled = own;
		g_string_append_printf(names, "%s%s", i ? ", " : "", own);
		suggest(&near, own);
	}
	g_autofree char *hint = suggestion_text(&near);

	if (!spelled)
		error_set(err, "the inputs have no symbol `%s`; they have %s%s", name,
			  names->len ? names->str : "fixed sizes, which `input` changes", hint);
	return spelled;
}

static bool apply_binding(struct shapes *shapes, GArray *bindings, const char *word, GError **err)
{
	const char *equals = strrchr(word, '=');

	if (!equals)
		return fail(err, "expected SYMBOL=N with no spaces, not `%s`", word);
	g_autofree char *name = g_strndup(word, equals - word);
	struct binding binding = { find_symbol(shapes, name, err) };

	if (!binding.symbol)
		return false;
	for (guint i = bindings->len; i-- > 0;)
		if (!strcmp(g_array_index(bindings, struct binding, i).symbol, binding.symbol))
			g_array_remove_index(bindings, i);
	if (!strcmp(equals, "=?"))
		return true;
	if (!g_ascii_string_to_signed(equals + 1, 10, 0, MAX_SYMBOL_SIZE, &binding.size, NULL))
		return fail(err, "%s must be a size from 0 to %" G_GINT64_FORMAT " or ?, not `%s`",
			    name, MAX_SYMBOL_SIZE, equals + 1);
	g_array_append_val(bindings, binding);
	return true;
}

static bool bind_run(struct repl *repl, const struct args *args, GError **err)
{
	struct graph *graph = repl->graph;
	g_autoptr(GArray) bindings = g_array_new(false, false, sizeof(struct binding));

	g_array_append_vals(bindings, graph->bindings, graph->n_bindings);
	for (guint i = 0; i < args_count(args); i++)
		if (!apply_binding(repl->shapes, bindings, args_word(args, i), err))
			return false;
	if (args_count(args))
		edit_set_bindings(graph,
				  arena_copy(&graph->arena, bindings->data,
					     bindings->len * sizeof(struct binding)),
				  bindings->len);
	view_inputs(repl->out, graph, repl->shapes);
	return true;
}

const struct command cmd_bind = {
	.name = "bind",
	.topic = "Shapes",
	.summary = "give sizes to the inputs' symbols",
	.details = "Shapes are inferred afresh, so a size of 0 works too. SYMBOL=? makes it "
		   "dynamic again.",
	.example = "bind batch=1 height=224 width=224",
	.params = { { "SYMBOL=N", ARG_SYMBOL, .optional = true, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH | CMD_EDITS_GRAPH,
	.run = bind_run,
};
