/* Asking for shapes, and changing the sizes of the inputs. */
#include "ir/formats/tensor_file.h"
#include "ir/graph/journal.h"
#include "ir/graph/suggest.h"
#include "repl/command.h"
#include "repl/selector.h"
#include "repl/spec.h"
#include "views/listing.h"
#include "views/overview.h"

static bool shape_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, G_MAXUINT, err);

	if (!selection)
		return false;
	g_autoptr(GPtrArray) values = selection_values(selection);

	view_values(repl->out, repl->shapes, values, false);
	return true;
}

const struct command cmd_shape = {
	.name = "shape",
	.topic = "Shapes",
	.summary = "infer the type and shape of a value",
	.details = "Dynamic dimensions are formulas over the inputs' symbols, and ? is unknown. A "
		   "small "
		   "tensor also shows its contents.",
	.example = "shape /layer4/layer4.1/Add",
	.params = { { "SEL", ARG_SELECTOR, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = shape_run,
};

static struct value *find_input(struct repl *repl, const char *name, GError **err)
{
	g_autoptr(Selection) selection = selector_apply(repl->graph, repl->shapes, name, NULL);
	const struct block *model = repl->graph->main;
	g_autoptr(GString) names = g_string_new(NULL);

	for (uint32_t i = 0; i < model->n_inputs; i++) {
		struct value *input = model->inputs[i];

		if (!value_is_model_input(input))
			continue;
		if (!strcmp(input->name, name) ||
		    (selection && bitset_count(selection->values) == 1 &&
		     bitset_has(selection->values, input->id)))
			return input;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", input->name);
	}
	error_set(err, "`%s` is not an input; the model has %s", name,
		  names->len ? names->str : "none");
	return NULL;
}

static const struct type *read_spec(const struct args *args, guint index, struct arena *arena,
				    GError **err)
{
	g_autofree char *path = args_path(args, index), *lower = g_ascii_strdown(path, -1);
	const struct type *type = spec_parse(args_word(args, index), arena, NULL);

	if (type)
		return type;
	if (g_str_has_suffix(lower, ".npy") || g_str_has_suffix(lower, ".pb") ||
	    g_file_test(path, G_FILE_TEST_EXISTS))
		return tensor_file_type(path, arena, err);
	return spec_parse(args_word(args, index), arena, err);
}

/* Where two samples differ the dimension is dynamic, and keeps the name that it had. */
static bool join_samples(struct type *type, const struct type *other, const struct type *old,
			 struct arena *arena, GError **err)
{
	if (type->rank != other->rank)
		return fail(err, "the two shapes have ranks %d and %d", type->rank, other->rank);
	if (type->dtype && other->dtype && type->dtype != other->dtype)
		return fail(err, "the two shapes have types %s and %s", dtype_name(type->dtype),
			    dtype_name(other->dtype));
	struct declared_dim *dims = arena_copy(arena, type->dims, type->rank * sizeof(*dims));

	for (int i = 0; i < type->rank; i++)
		if (dims[i].size >= 0 && dims[i].size != other->dims[i].size)
			dims[i] = (struct declared_dim){ -1, old && old->rank == type->rank
								     ? old->dims[i].name
								     : NULL };
	type->dims = dims;
	type->dtype = type->dtype ? type->dtype : other->dtype;
	return true;
}

static bool input_run(struct repl *repl, const struct args *args, GError **err)
{
	struct arena *arena = &repl->graph->arena;
	struct value *input = find_input(repl, args_word(args, 0), err);
	const struct type *first = input ? read_spec(args, 1, arena, err) : NULL;
	const struct type *second =
		first && args_count(args) > 2 ? read_spec(args, 2, arena, err) : first;

	if (!second)
		return false;
	const struct type *old = value_declared_type(input);
	struct type *type = arena_copy(arena, first, sizeof(*first));
	struct declaration declared = { type, input->declared ? input->declared->notes : NULL,
					true };

	if (old && old->kind != TYPE_TENSOR && old->kind != TYPE_UNKNOWN)
		return fail(err, "%s is not a tensor, so it has no shape to set", input->name);
	if (!join_samples(type, second, old, arena, err))
		return false;
	if (!type->dtype && old)
		type->dtype = old->dtype;
	if (old && old->rank >= 0 && old->rank != type->rank)
		repl_note(repl, "%s had rank %d and now has rank %d", input->name, old->rank,
			  type->rank);
	edit_declare(repl->graph, input, arena_copy(arena, &declared, sizeof(declared)));
	view_inputs(repl->out, repl->graph, repl->shapes);
	return true;
}

const struct command cmd_input = {
	.name = "input",
	.topic = "Shapes",
	.summary = "set the shape or type of an input",
	.details =
		"A SPEC is 1x3x224x224 or [batch,3,h,w], either with a type ([1,128]i64, "
		"1x128:int64), or a .npy or .pb file. Where a second SPEC differs from the first, "
		"the dimension is dynamic.",
	.example = "input image [1,3,h,w]",
	.params = { { "NAME", ARG_INPUT },
		    { "SPEC", ARG_FILE },
		    { "SPEC2", ARG_FILE, .optional = true } },
	.traits = CMD_NEEDS_GRAPH | CMD_EDITS_GRAPH,
	.run = input_run,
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
			  names->len ? names->str : "none", hint);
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
