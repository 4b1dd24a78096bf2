#include "ir/graph/journal.h"

#include "ir/graph/build.h"

struct observer {
	edit_observer notify;
	void *data;
};

struct journal {
	GArray *edits, *observers;
	size_t position;
};

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		__typeof__(a) was = (a);                                                           \
		(a) = (__typeof__(a))(b);                                                          \
		(b) = was;                                                                         \
	} while (0)

struct journal *journal_new(void)
{
	struct journal *journal = g_new0(struct journal, 1);

	journal->edits = g_array_new(false, false, sizeof(struct edit));
	journal->observers = g_array_new(false, false, sizeof(struct observer));
	return journal;
}

void journal_free(struct journal *journal)
{
	g_array_unref(journal->edits);
	g_array_unref(journal->observers);
	g_free(journal);
}

void journal_observe(struct graph *graph, edit_observer observer, void *data)
{
	struct observer entry = { observer, data };

	g_array_append_val(graph->journal->observers, entry);
}

void journal_unobserve(struct graph *graph, edit_observer observer, void *data)
{
	GArray *observers = graph->journal->observers;

	for (guint i = observers->len; i-- > 0;) {
		const struct observer *entry = &g_array_index(observers, struct observer, i);

		if (entry->notify == observer && entry->data == data)
			g_array_remove_index(observers, i);
	}
}

/* What a node's blocks read counts as used only while the node is in the graph. */
static void for_all_inputs(struct node *node, void (*action)(struct node *, uint32_t))
{
	struct block *block;

	for (uint32_t i = 0; i < node->n_in; i++)
		action(node, i);
	for (uint32_t i = 0; (block = node_block(node, i)); i++) {
		for_each_node (nested, block)
			for_all_inputs(nested, action);
		for_all_inputs(&block->ret, action);
	}
}

/* A detached node remembers its block and its successor, and so goes back where it was. */
static void toggle_node(struct node *node)
{
	bool attach = !node->attached;

	if (attach)
		block_link_node(node->block, node, node->next);
	else
		block_unlink_node(node);
	for_all_inputs(node, attach ? node_link_input : node_unlink_input);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!node->out[i])
			continue;
		node->out[i]->kind = attach ? VALUE_RESULT : VALUE_DETACHED;
		node->out[i]->producer = attach ? node : NULL;
		node->out[i]->block = node->block;
	}
}

static void swap_inputs(struct graph *graph, struct edit *edit)
{
	struct node *node = edit->node;

	for (uint32_t i = 0; i < node->n_in; i++)
		node_unlink_input(node, i);
	if (edit->index > node->n_in)
		node->uses = arena_new(&graph->arena, struct use, edit->index);
	SWAP(node->in, edit->other);
	SWAP(node->n_in, edit->index);
	for (uint32_t i = 0; i < node->n_in; i++)
		node_link_input(node, i);
}

static void apply(struct graph *graph, struct edit *edit)
{
	GArray *observers = graph->journal->observers;

	switch (edit->kind) {
	case EDIT_PLACE_NODE:
		toggle_node(edit->node);
		break;
	case EDIT_INPUT:
		node_unlink_input(edit->node, edit->index);
		SWAP(edit->node->in[edit->index], edit->other);
		node_link_input(edit->node, edit->index);
		break;
	case EDIT_INPUTS:
		swap_inputs(graph, edit);
		break;
	case EDIT_ATTRS:
		SWAP(edit->node->attrs, edit->other);
		SWAP(edit->node->n_attrs, edit->index);
		break;
	case EDIT_NAME:
		SWAP(edit->value->name, edit->other);
		break;
	case EDIT_DECLARATION:
		SWAP(edit->value->declared, edit->other);
		break;
	case EDIT_BINDINGS:
		SWAP(graph->bindings, edit->other);
		SWAP(graph->n_bindings, edit->index);
		break;
	}
	for (guint i = 0; i < observers->len; i++) {
		const struct observer *observer = &g_array_index(observers, struct observer, i);

		observer->notify(edit, observer->data);
	}
}

size_t journal_position(const struct graph *graph)
{
	return graph->journal->position;
}

void journal_seek(struct graph *graph, size_t position)
{
	struct journal *journal = graph->journal;

	g_assert(position <= journal->edits->len);
	while (journal->position > position)
		apply(graph, &g_array_index(journal->edits, struct edit, --journal->position));
	while (journal->position < position)
		apply(graph, &g_array_index(journal->edits, struct edit, journal->position++));
}

static void record(struct graph *graph, struct edit edit)
{
	struct journal *journal = graph->journal;

	g_array_set_size(journal->edits, journal->position);
	g_array_append_val(journal->edits, edit);
	journal_seek(graph, journal->position + 1);
}

void edit_insert_node(struct graph *graph, struct node *node, struct block *block,
		      struct node *before)
{
	g_assert(!node->block);
	node->block = block;
	node->next = before;
	record(graph, (struct edit){ EDIT_PLACE_NODE, .node = node });
}

void edit_remove_node(struct graph *graph, struct node *node)
{
	g_assert(node->attached);
	record(graph, (struct edit){ EDIT_PLACE_NODE, .node = node });
}

void edit_set_input(struct graph *graph, struct node *node, uint32_t index, struct value *value)
{
	record(graph, (struct edit){ EDIT_INPUT, index, node, .other = value });
}

void edit_set_inputs(struct graph *graph, struct node *node, struct value **values, uint32_t count)
{
	record(graph, (struct edit){ EDIT_INPUTS, count, node, .other = values });
}

void edit_set_attrs(struct graph *graph, struct node *node, const struct attr *attrs,
		    uint32_t count)
{
	record(graph, (struct edit){ EDIT_ATTRS, count, node, .other = attrs });
}

void edit_rename(struct graph *graph, struct value *value, const char *name)
{
	record(graph, (struct edit){ EDIT_NAME, .value = value, .other = name });
}

void edit_declare(struct graph *graph, struct value *value, const struct declaration *declared)
{
	record(graph, (struct edit){ EDIT_DECLARATION, .value = value, .other = declared });
}

void edit_set_bindings(struct graph *graph, const struct binding *bindings, uint32_t count)
{
	record(graph, (struct edit){ EDIT_BINDINGS, count, .other = bindings });
}
