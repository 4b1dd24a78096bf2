#include "passes/events.h"

static bool holds_node(const struct selection *selection, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && bitset_has(selection->values, node->out[i]->id))
			return true;
	return bitset_has(selection->nodes, node->id);
}

static bool holds_nested_node(const struct selection *selection, const struct node *owner)
{
	const struct block *block;

	for (uint32_t i = 0; (block = node_block(owner, i)); i++)
		for_each_node (node, block)
			if (holds_node(selection, node) || holds_nested_node(selection, node))
				return true;
	return false;
}

bool edit_touches(const struct edit *edit, const struct selection *selection)
{
	if (!selection)
		return false;
	if (edit->value)
		return bitset_has(selection->values, edit->value->id);
	return edit->node &&
	       (holds_node(selection, edit->node) ||
		(edit->kind == EDIT_PLACE_NODE && holds_nested_node(selection, edit->node)));
}

/* The edit has just been applied, so it holds the state before and the graph the state after. */
static const char *verb_of(const struct edit *edit)
{
	if (edit->kind == EDIT_PLACE_NODE)
		return edit->node->attached ? "made" : "removed";
	if (edit->kind == EDIT_DEFINITION && edit->value->kind == VALUE_DETACHED)
		return "removed";
	return edit->kind == EDIT_DEFINITION && edit->index == VALUE_DETACHED ? "made" : "changed";
}

static void replay_rewrite(struct graph *graph, struct event event, size_t end,
			   const struct selection *selection, GArray *events)
{
	g_autoptr(GHashTable) told = NULL; /* subject -> 1 + the index of its event */

	for (size_t at = journal_position(graph); at < end; at++) {
		const struct edit *edit = journal_entry(graph, at);

		journal_seek(graph, at + 1);
		if (edit->kind == EDIT_LISTING || !edit_touches(edit, selection))
			continue;
		gpointer subject = edit->node ? (gpointer)edit->node : (gpointer)edit->value;

		told = told ? told : g_hash_table_new(NULL, NULL);
		guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(told, subject));

		event.verb = verb_of(edit);
		event.node = edit->node;
		event.value = edit->value;
		if (!earlier)
			g_hash_table_insert(
				told, subject,
				GUINT_TO_POINTER(g_array_append_val(events, event)->len));
		else if (*event.verb == 'r')
			g_array_index(events, struct event, earlier - 1) = event;
		else if (*event.verb == 'm')
			g_array_index(events, struct event, earlier - 1).verb = "changed";
	}
}

GArray *events_find(const struct history *history, const struct selection *selection)
{
	GArray *events = g_array_new(false, false, sizeof(struct event));

	journal_seek(history->graph, 0);
	for (guint number = 1; number <= history->done + (history->open != NULL); number++) {
		const struct change *change = history_numbered(history, number);

		for (guint i = 0; i < change->done; i++)
			replay_rewrite(history->graph, (struct event){ number, i },
				       change_position(change, i + 1), selection, events);
	}
	return events;
}

static bool is_called(const char *typed, char sigil, uint32_t id, const char *name)
{
	return !strcmp(typed, name) ||
	       (*typed == sigil && g_ascii_string_to_unsigned(typed + 1, 10, id, id, NULL, NULL));
}

void selection_add_former(struct selection *selection, const char *name)
{
	const struct graph *graph = selection->graph;

	for (size_t at = 0; at < journal_position(graph); at++) {
		const struct edit *edit = journal_entry(graph, at);
		const struct node *node =
			edit->node && edit->node->op != OP_RETURN ? edit->node : NULL;
		bool was_named = (edit->kind == EDIT_NAME || edit->kind == EDIT_NODE_NAME) &&
				 !strcmp(edit->other, name);

		if (node && (was_named || is_called(name, '@', node->id, node->name)))
			selection_add_node(selection, node);
		if (edit->value &&
		    (was_named || is_called(name, '%', edit->value->id, edit->value->name)))
			bitset_add(selection->values, edit->value->id);
		for (uint32_t i = 0; node && i < node->n_out; i++)
			if (node->out[i] &&
			    is_called(name, '%', node->out[i]->id, node->out[i]->name))
				bitset_add(selection->values, node->out[i]->id);
	}
}
