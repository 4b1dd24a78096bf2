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

struct lineage *lineage_trace(struct graph *graph, size_t since)
{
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
	for (size_t at = since; at < now; at++)
		redo_entry(lineage, graph, at);
	if (!graph_is_torch(graph))
		pair_by_name(lineage, ret);
	return lineage;
}
