#include "ir/graph/journal.h"

#include "ir/graph/build.h"
#include "ir/graph/checkpoint.h"

struct observer {
	edit_observer notify;
	void *data;
};

struct journal {
	GArray *edits, *observers;
	size_t position;

	/* For a rollback: where it goes, and the entries past there if they were discarded. */
	size_t begun_at;
	GArray *discarded;
};

struct position {
	struct block *block;
	struct node *next;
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
	g_clear_pointer(&journal->discarded, g_array_unref);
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

static uint64_t count_with_nested(const struct node *node)
{
	const struct block *block;
	uint64_t count = 1;

	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		for_each_node (nested, block)
			count += count_with_nested(nested);
	return count;
}

/* A detached node remembers its block and its successor, and so goes back where it was. */
static void toggle_node(struct graph *graph, struct node *node)
{
	bool attach = !node->attached;
	struct block *nested;

	/* A node that replaces another may take over its blocks. */
	for (uint32_t i = 0; attach && (nested = node_block(node, i)); i++)
		nested->owner = node;
	if (!node->block->function && node_is_live(node->block->owner))
		graph->n_live_nodes += attach ? count_with_nested(node) : -count_with_nested(node);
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

static void toggle_listing(struct graph *graph, struct value *value)
{
	struct block *block = value->block;

	value->listed = !value->listed;
	if (!value->listed) {
		block->n_params--;
		return;
	}
	if (block->n_params >= block->params_room) {
		struct value **params =
			arena_new(&graph->arena, struct value *, 2 * block->n_params + 8);

		for (uint32_t i = 0; i < block->n_params; i++)
			params[i] = block->params[i];
		block->params = params;
		block->params_room = 2 * block->n_params + 8;
	}
	block->params[block->n_params++] = value;
}

static void apply(struct graph *graph, struct edit *edit)
{
	GArray *observers = graph->journal->observers;

	switch (edit->kind) {
	case EDIT_PLACE_NODE:
		toggle_node(graph, edit->node);
		break;
	case EDIT_POSITION:
		SWAP(edit->node->block, ((struct position *)edit->other)->block);
		SWAP(edit->node->next, ((struct position *)edit->other)->next);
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
	case EDIT_OP_TYPE:
		SWAP(edit->node->type, edit->other);
		edit->node->op = edit->node->type->op;
		break;
	case EDIT_NODE_NAME:
		SWAP(edit->node->name, edit->other);
		break;
	case EDIT_RESULT_DECLARATIONS:
		SWAP(edit->node->block->result_declared, edit->other);
		break;
	case EDIT_BLOCK_INPUTS:
		SWAP(edit->node->block->inputs, edit->other);
		SWAP(edit->node->block->n_inputs, edit->index);
		break;
	case EDIT_DEFINITION:
		SWAP(edit->value->kind, edit->index);
		SWAP(edit->value->tensor, edit->other);
		break;
	case EDIT_LISTING:
		toggle_listing(graph, edit->value);
		break;
	case EDIT_DEFECT:
		*(edit->node ? &edit->node->in_cycle : &edit->value->redefines) ^= true;
		break;
	case EDIT_OPSETS:
		SWAP(graph->opsets, edit->other);
		SWAP(graph->n_opsets, edit->index);
		break;
	case EDIT_FORMAT_VERSION:
		SWAP(graph->format_version, edit->index);
		break;
	case EDIT_FUNCTION:
		((struct function *)edit->other)->removed ^= true;
		break;
	case EDIT_NAME:
		SWAP(edit->value->name, edit->other);
		break;
	case EDIT_DECLARATION:
		SWAP(edit->value->declared, edit->other);
		break;
	case EDIT_MEASUREMENT:
		SWAP(graph->measurement, edit->other);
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

const struct edit *journal_entry(const struct graph *graph, size_t index)
{
	return &g_array_index(graph->journal->edits, struct edit, index);
}

void journal_begin(struct graph *graph)
{
	graph->journal->begun_at = graph->journal->position;
	g_clear_pointer(&graph->journal->discarded, g_array_unref);
}

void journal_roll_back(struct graph *graph)
{
	struct journal *journal = graph->journal;

	journal_seek(graph, journal->begun_at);
	if (!journal->discarded)
		return;
	g_array_set_size(journal->edits, journal->begun_at);
	g_array_append_vals(journal->edits, journal->discarded->data, journal->discarded->len);
	g_clear_pointer(&journal->discarded, g_array_unref);
}

struct checkpoint checkpoint_take(struct graph *graph)
{
	struct journal *journal = graph->journal;
	GArray *later = g_array_new(false, false, sizeof(struct edit));

	if (journal->position < journal->edits->len)
		g_array_append_vals(later, journal_entry(graph, journal->position),
				    journal->edits->len - journal->position);
	return (struct checkpoint){ graph, journal->position, journal->begun_at, later,
				    g_steal_pointer(&journal->discarded) };
}

void checkpoint_restore(struct checkpoint *checkpoint)
{
	struct journal *journal = checkpoint->graph->journal;

	journal_seek(checkpoint->graph, checkpoint->position);
	g_array_set_size(journal->edits, checkpoint->position);
	g_array_append_vals(journal->edits, checkpoint->later->data, checkpoint->later->len);
	g_array_unref(checkpoint->later);
	g_clear_pointer(&journal->discarded, g_array_unref);
	journal->discarded = checkpoint->discarded;
	journal->begun_at = checkpoint->begun_at;
}

static void record(struct graph *graph, struct edit edit)
{
	struct journal *journal = graph->journal;

	if (!journal->discarded) {
		journal->discarded = g_array_new(false, false, sizeof(struct edit));
		if (journal->position < journal->edits->len)
			g_array_append_vals(journal->discarded,
					    journal_entry(graph, journal->position),
					    journal->edits->len - journal->position);
	}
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

void edit_move_node(struct graph *graph, struct node *node, struct block *block,
		    struct node *before)
{
	struct position position = { block, before };

	edit_remove_node(graph, node);
	record(graph,
	       (struct edit){ EDIT_POSITION, .node = node,
			      .other = arena_copy(&graph->arena, &position, sizeof(position)) });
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

void edit_set_measurement(struct graph *graph, const struct measurement *measurement)
{
	record(graph, (struct edit){ EDIT_MEASUREMENT, .other = measurement });
}

void edit_set_op_type(struct graph *graph, struct node *node, const struct op_type *type)
{
	record(graph, (struct edit){ EDIT_OP_TYPE, .node = node, .other = type });
}

void edit_rename_node(struct graph *graph, struct node *node, const char *name)
{
	record(graph, (struct edit){ EDIT_NODE_NAME, .node = node, .other = name });
}

void edit_define(struct graph *graph, struct value *value, enum value_kind kind,
		 const struct tensor *tensor)
{
	g_assert(!value->producer && value->block && (kind == VALUE_PARAM) == (tensor != NULL));
	if (kind == VALUE_PARAM && !value->listed)
		record(graph, (struct edit){ EDIT_LISTING, .value = value });
	record(graph, (struct edit){ EDIT_DEFINITION, kind, .value = value, .other = tensor });
}

void edit_set_block_inputs(struct graph *graph, struct block *block, struct value **values,
			   uint32_t count)
{
	record(graph, (struct edit){ EDIT_BLOCK_INPUTS, count, &block->ret, .other = values });
}

void edit_set_results(struct graph *graph, struct block *block, struct value **values,
		      const struct declaration *const *declared, uint32_t count)
{
	edit_set_inputs(graph, &block->ret, values, count);
	record(graph,
	       (struct edit){ EDIT_RESULT_DECLARATIONS, .node = &block->ret, .other = declared });
}

void edit_toggle_in_cycle(struct graph *graph, struct node *node)
{
	record(graph, (struct edit){ EDIT_DEFECT, .node = node });
}

void edit_toggle_redefines(struct graph *graph, struct value *value)
{
	record(graph, (struct edit){ EDIT_DEFECT, .value = value });
}

void edit_set_opsets(struct graph *graph, const struct opset *opsets, uint32_t count)
{
	record(graph, (struct edit){ EDIT_OPSETS, count, .other = opsets });
}

void edit_set_format_version(struct graph *graph, uint32_t version)
{
	record(graph, (struct edit){ EDIT_FORMAT_VERSION, version });
}

void edit_add_function(struct graph *graph, struct function *function)
{
	function->removed = true;
	g_ptr_array_add(graph->functions, function);
	record(graph, (struct edit){ EDIT_FUNCTION, .other = function });
}

void edit_remove_function(struct graph *graph, struct function *function)
{
	g_assert(!function->removed);
	record(graph, (struct edit){ EDIT_FUNCTION, .other = function });
}
