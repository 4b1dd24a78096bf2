#include "repl/lets.h"

#include "ir/graph/assembly.h"
#include "ir/graph/build.h"
#include "ir/graph/effects.h"
#include "ir/graph/group.h"
#include "ir/graph/reference.h"
#include "ir/graph/suggest.h"
#include "passes/data_types.h"
#include "repl/runner.h"

struct datum *datum_new(struct leaf leaf, GError **err)
{
	struct datum *datum = g_rc_box_new0(struct datum);
	struct arena *arena = &(datum->home = graph_new("onnx"))->arena;

	datum->leaf = leaf;
	datum->leaf.name = arena_strdup(arena, leaf.name);
	datum->leaf.owner = leaf.owner ? graph_ref(leaf.owner) : NULL;
	datum->leaf.data = leaf.kind == LEAF_WEIGHT
				   ? arena_copy(arena, leaf.data, sizeof(*leaf.data))
				   : data_copy(arena, leaf.data, err);
	if (!datum->leaf.data)
		g_clear_pointer(&datum, datum_unref);
	return datum;
}

static void datum_clear(void *data)
{
	struct datum *datum = data;

	graph_free(datum->home);
	g_clear_pointer(&datum->leaf.owner, graph_free);
}

void datum_unref(struct datum *datum)
{
	g_rc_box_release_full(datum, datum_clear);
}

struct value *datum_taped(struct repl *repl, struct datum *datum)
{
	if (datum->taped_in == repl->n_recordings)
		return datum->taped;
	datum->taped_in = repl->n_recordings;
	datum->taped = datum->source && runner_is_recorded(repl)
			       ? recording_snapshot(repl->recording, datum->source, datum->is_held)
			       : NULL;
	if (!datum->taped)
		datum->taped = recording_add_leaf(repl->recording, datum->leaf);
	return datum->taped;
}

static void let_free(void *data)
{
	struct let *let = data;

	shapes_free(let->shapes);
	graph_free(let->graph);
	datum_unref(let->datum);
	g_free(let->text);
	g_free(let);
}

GPtrArray *lets_new(void)
{
	return g_ptr_array_new_with_free_func(let_free);
}

static struct let *find_any(const struct repl *repl, const char *name)
{
	for (guint i = repl->lets->len; i-- > 0;) {
		struct let *let = repl->lets->pdata[i];

		if (!strcmp(let->value->name, name))
			return let;
	}
	return NULL;
}

struct let *lets_find(const struct repl *repl, const char *name)
{
	struct let *let = find_any(repl, name);

	return let && !let->is_hidden ? let : NULL;
}

const struct let *lets_give_way(struct repl *repl)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	const struct let *first = NULL;

	for (guint id = 0; repl->lets->len && id < repl->graph->values->len; id++)
		if (value_is_live(graph_value(repl->graph, id)))
			g_hash_table_add(names, (char *)graph_value(repl->graph, id)->name);
	for (guint i = repl->lets->len; i-- > 0;) {
		struct let *let = repl->lets->pdata[i];

		let->is_hidden = g_hash_table_contains(names, let->value->name);
		first = let->is_hidden ? let : first;
	}
	return first;
}

/* A tensor is a weight there, so that a small one shows its contents. */
static struct let *let_new(const char *name, struct datum *datum, const char *text)
{
	const struct literal *data = datum->leaf.data;
	bool is_tensor = data->kind == LITERAL_TENSOR;
	struct graph *graph = graph_new(is_tensor ? "onnx" : "torchscript");
	struct value *value = graph_new_value(graph, name);
	struct value **list = arena_copy(&graph->arena, &value, sizeof(void *));
	struct block *main = graph->main;

	value->block = main;
	value->kind = is_tensor ? VALUE_PARAM : VALUE_INPUT;
	if (is_tensor) {
		value->tensor = data->tensor;
		value->listed = true;
		main->params = list;
		main->n_params = main->params_room = 1;
	} else {
		declare_type(graph, value, data_type(&graph->arena, data, datum->leaf.declared));
		main->inputs = list;
		main->n_inputs = 1;
	}
	struct let let = { g_rc_box_acquire(datum), g_strdup(text), false, graph,
			   shapes_new(graph),       value };

	return g_memdup2(&let, sizeof(let));
}

struct let *lets_bind(struct repl *repl, const char *name, struct datum *datum, const char *text)
{
	struct let *old = find_any(repl, name), *let = let_new(name, datum, text);

	if (old)
		g_ptr_array_remove(repl->lets, old);
	g_ptr_array_add(repl->lets, let);
	return let;
}

GArray *lets_describe(const GPtrArray *lets)
{
	GArray *rows = g_array_new(false, false, sizeof(struct let_row));

	for (guint i = 0; i < lets->len; i++) {
		const struct let *let = lets->pdata[i];

		if (!let->is_hidden)
			g_array_append_vals(
				rows, &(struct let_row){ { let->value, let->shapes }, let->text },
				1);
	}
	return rows;
}

void lets_replace(struct repl *repl, struct datum *old, struct datum *new)
{
	for (guint i = 0; i < repl->lets->len; i++) {
		struct let *let = repl->lets->pdata[i];

		if (let->datum != old || let->is_hidden)
			continue;
		repl->lets->pdata[i] = let_new(let->value->name, new, let->text);
		let_free(let);
	}
}

bool lets_refuse(const struct repl *repl, const char *word, GError **err)
{
	struct suggestion near = { word };

	for (guint i = 0; i < repl->lets->len; i++)
		suggest(&near, ((const struct let *)repl->lets->pdata[i])->value->name);
	g_autofree char *hint = suggestion_text(&near);

	return fail(err, "no model is loaded, and `let` has named nothing `%s`%s", word, hint);
}

void mixed_selection_clear(struct mixed_selection *mixed)
{
	g_clear_pointer(&mixed->selection, selection_free);
	g_clear_pointer(&mixed->lets, g_ptr_array_unref);
}

bool args_select_mixed(struct repl *repl, const struct args *args, guint from, guint to,
		       bool wants_some, struct mixed_selection *mixed, GError **err)
{
	g_autoptr(GPtrArray) others = g_ptr_array_new();
	struct args rest = { args->command, args->statement, others };
	bool takes_all = from >= MIN(to, args_count(args));

	*mixed = (struct mixed_selection){ NULL, g_ptr_array_new() };
	if (takes_all && !repl->graph)
		g_ptr_array_extend(mixed->lets, repl->lets, NULL, NULL);
	for (guint i = from; i < MIN(to, args_count(args)); i++) {
		struct let *let = lets_find(repl, args_word(args, i));

		if (!let)
			g_ptr_array_add(others, args->words->pdata[i]);
		else if (!g_ptr_array_find(mixed->lets, let, NULL))
			g_ptr_array_add(mixed->lets, let);
	}
	if (!others->len && !(takes_all && repl->graph))
		return true;
	if (!repl->graph)
		return lets_refuse(repl, args_word(&rest, 0), err);
	mixed->selection =
		(wants_some ? args_select_some : args_select)(repl, &rest, 0, G_MAXUINT, err);
	return mixed->selection;
}

/* A value that crosses a group's edge is two of one name, and is listed where it is made. */
static bool repeats_its_twin(const struct selection *selection, const struct value *value)
{
	const struct value *twin = value->producer              ? value_within_engine(value)
				   : value_is_inner_twin(value) ? value_argument(value)
								: NULL;

	return twin && twin != value && !strcmp(twin->name, value->name) &&
	       bitset_has(selection->values, twin->id);
}

GArray *mixed_values(const struct repl *repl, const struct mixed_selection *mixed)
{
	g_autoptr(GPtrArray) values = mixed->selection ? selection_values(mixed->selection) : NULL;
	GArray *all = g_array_new(false, false, sizeof(struct known_value));

	for (guint i = 0; values && i < values->len; i++)
		if (!repeats_its_twin(mixed->selection, values->pdata[i]))
			g_array_append_vals(
				all, &(struct known_value){ values->pdata[i], repl->shapes }, 1);
	for (guint i = 0; i < mixed->lets->len; i++) {
		const struct let *let = mixed->lets->pdata[i];

		g_array_append_vals(all, &(struct known_value){ let->value, let->shapes }, 1);
	}
	return all;
}
