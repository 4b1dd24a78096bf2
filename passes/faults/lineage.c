#include "passes/faults/lineage.h"

#include "ir/graph/journal.h"
#include "ir/graph/torch.h"

void lineage_free(struct lineage *lineage)
{
	g_free(lineage->existed);
	g_free(lineage->stored);
	g_hash_table_unref(lineage->heirs);
	g_array_unref(lineage->old_outputs);
	g_ptr_array_unref(lineage->outputs);
	g_hash_table_unref(lineage->old_data);
	g_free(lineage);
}

const struct value *lineage_origin(const struct lineage *lineage, const struct value *value)
{
	return bitset_has(lineage->existed, value->id) ? value
						       : g_hash_table_lookup(lineage->heirs, value);
}

static void note_heir(struct lineage *lineage, const struct value *old, const struct value *new)
{
	if (old && new && !lineage_origin(lineage, new) && !strcmp(old->name, new->name))
		g_hash_table_insert(lineage->heirs, (void *)new,
				    (void *)lineage_origin(lineage, old));
}

/* An output that stays in the list keeps its origin, and so does one that is swapped in place. */
static void follow_outputs(struct lineage *lineage, const struct edit *edit)
{
	struct value *const *before = edit->other;
	const struct node *ret = edit->node;
	g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < edit->index; i++)
		g_hash_table_insert(origins, before[i], lineage->outputs->pdata[i]);
	g_ptr_array_set_size(lineage->outputs, (gint)ret->n_in);
	for (uint32_t i = 0; i < ret->n_in; i++) {
		bool stays = i < edit->index && before[i] == ret->in[i];
		bool is_swapped = edit->index == ret->n_in &&
				  !g_hash_table_contains(origins, ret->in[i]) &&
				  !lineage_origin(lineage, ret->in[i]);

		if (!stays && !is_swapped)
			lineage->outputs->pdata[i] = g_hash_table_lookup(origins, ret->in[i]);
	}
}

static const struct value *constant_of(const struct edit *edit)
{
	if (edit->kind == EDIT_ATTRS && edit->node->op == OP_CONSTANT)
		return node_output(edit->node, 0);
	return edit->kind == EDIT_DEFINITION ? edit->value : NULL;
}

static void redo_entry(struct lineage *lineage, struct graph *graph, size_t at)
{
	const struct edit *edit = journal_entry(graph, at);
	const struct value *constant = constant_of(edit);
	const struct tensor *data = constant ? value_constant(constant) : NULL;

	if (data && !g_hash_table_contains(lineage->old_data, constant))
		g_hash_table_insert(lineage->old_data, (void *)constant, (void *)data);
	journal_seek(graph, at + 1);
	if (edit->kind == EDIT_INPUT)
		note_heir(lineage, edit->other, edit->node->in[edit->index]);
	else if (edit->kind == EDIT_INPUTS && edit->node == &graph->main->ret)
		follow_outputs(lineage, edit);
}

/*
 * A pass may change what a node gives and make up for that in all its users, as when a weight takes
 * over the scale of a normalization. Handing a node another value that was there changes nothing.
 */
static void drop_redefined(struct lineage *lineage, const struct graph *graph, size_t start)
{
	g_autoptr(GHashTable) made = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) altered = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) edited = g_ptr_array_new();

	for (size_t at = start; at < journal_position(graph); at++) {
		const struct edit *edit = journal_entry(graph, at);
		const struct value *read =
			edit->kind == EDIT_INPUT ? node_input(edit->node, edit->index) : NULL;

		if (edit->kind == EDIT_DEFINITION)
			g_hash_table_add(made, edit->value);
		else if (edit->kind == EDIT_PLACE_NODE)
			g_hash_table_add(made, edit->node);
		else if ((edit->kind == EDIT_INPUTS || edit->kind == EDIT_ATTRS ||
			  edit->kind == EDIT_OP_TYPE ||
			  (read && (g_hash_table_contains(made, read) ||
				    g_hash_table_contains(made, read->producer)))) &&
			 edit->node->op != OP_RETURN && g_hash_table_add(altered, edit->node))
			g_ptr_array_add(edited, edit->node);
	}
	for (guint i = 0; i < edited->len; i++) {
		const struct node *node = edited->pdata[i];

		for (uint32_t k = 0; node->attached && k < node->n_out; k++) {
			bool is_redefined = node->out[k] && node->out[k]->uses;

			if (is_redefined)
				for_each_use (use, node->out[k])
					is_redefined &= g_hash_table_contains(altered, use->node) ||
							g_hash_table_contains(made, use->node);
			if (!is_redefined)
				continue;
			bitset_remove(lineage->existed, node->out[k]->id);
			g_hash_table_remove(lineage->heirs, node->out[k]);
		}
	}
}

static void redo_until(struct lineage *lineage, struct graph *graph, size_t end)
{
	while (journal_position(graph) < end)
		redo_entry(lineage, graph, journal_position(graph));
}

static void redo_passes(struct lineage *lineage, struct graph *graph, const struct change *change,
			size_t now)
{
	for (guint i = 0; change->runs->len && i < change->done; i++) {
		size_t start = change_position(change, i), end = change_position(change, i + 1);

		if (start < journal_position(graph) || end > now)
			continue;
		redo_until(lineage, graph, end);
		drop_redefined(lineage, graph, start);
	}
}

/* Callers ask for outputs by name, except in PyTorch. */
static void pair_by_name(struct lineage *lineage, const struct node *ret)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < lineage->old_outputs->len; i++) {
		struct named_value old = g_array_index(lineage->old_outputs, struct named_value, i);
		bool is_unique = !g_hash_table_contains(by_name, old.name);

		g_hash_table_insert(by_name, (char *)old.name,
				    is_unique ? (void *)old.value : NULL);
	}
	for (uint32_t i = 0; i < ret->n_in; i++)
		if (g_hash_table_lookup(by_name, ret->in[i]->name))
			lineage->outputs->pdata[i] = g_hash_table_lookup(by_name, ret->in[i]->name);
}

struct lineage *lineage_trace(const struct history *history, size_t since)
{
	struct graph *graph = history->graph;
	struct lineage *lineage = g_new(struct lineage, 1);
	const struct node *ret = &graph->main->ret;
	size_t now = journal_position(graph);

	*lineage = (struct lineage){ bitset_new(graph->values->len),
				     bitset_new(graph->values->len),
				     g_hash_table_new(NULL, NULL),
				     g_array_new(false, false, sizeof(struct named_value)),
				     g_ptr_array_new(),
				     g_hash_table_new(NULL, NULL) };
	journal_seek(graph, since);
	for (guint id = 0; id < graph->values->len; id++) {
		const struct value *value = graph_value(graph, id);

		if (value_is_live(value) && bitset_add(lineage->existed, id) &&
		    (value_constant(value) || value_is_model_input(value)))
			bitset_add(lineage->stored, id);
	}
	for (uint32_t i = 0; i < ret->n_in; i++) {
		struct named_value output = { ret->in[i], ret->in[i]->name };

		g_array_append_val(lineage->old_outputs, output);
		g_ptr_array_add(lineage->outputs, ret->in[i]);
	}
	for (guint number = 1; number <= history->done + (history->open != NULL); number++)
		redo_passes(lineage, graph, history_numbered(history, number), now);
	redo_until(lineage, graph, now);
	if (!graph_is_torch(graph))
		pair_by_name(lineage, ret);
	return lineage;
}
