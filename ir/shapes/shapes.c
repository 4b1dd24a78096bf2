/*
 * Decides what to infer and what to forget. A node of the main block is done only while all of its
 * ancestors are, so both walks can stop at the first node that is already as they want it.
 */
#include "ir/graph/error.h"
#include "ir/graph/journal.h"
#include "ir/graph/neighbours.h"
#include "ir/shapes/attributes.h"
#include "ir/shapes/changes.h"

static void *grow_array(void *array, size_t item_size, uint32_t *count, uint32_t needed)
{
	size_t room = (size_t)needed + needed / 8 + 64;
	void *grown = g_malloc0_n(room, item_size);

	if (array)
		memcpy(grown, array, *count * item_size);
	g_free(array);
	*count = MIN(room, UINT32_MAX);
	return grown;
}

void shapes_make_room(struct shapes *shapes)
{
	const struct graph *graph = shapes->graph;

	if (graph->values->len >= shapes->n_values)
		shapes->values = grow_array(shapes->values, sizeof(*shapes->values),
					    &shapes->n_values, graph->values->len);
	if (graph->nodes->len >= shapes->n_nodes)
		shapes->nodes = grow_array(shapes->nodes, sizeof(*shapes->nodes), &shapes->n_nodes,
					   graph->nodes->len);
}

/* NULL for a node of a function, and for the results of the main block. */
static struct node *top_of(const struct shapes *shapes, const struct node *node)
{
	if (node && node->block != shapes->graph->main)
		node = node->block ? node_within(node, shapes->graph->main) : NULL;
	return node && node->op != OP_RETURN ? (struct node *)node : NULL;
}

/* The node of the main block whose inference gives the value its fact, if there is one. */
static struct node *top_of_value(const struct shapes *shapes, const struct value *value)
{
	if (value->kind == VALUE_INPUT)
		return top_of(shapes, value->block->owner);
	return top_of(shapes, value->producer);
}

static void forget_everything(struct shapes *shapes)
{
	g_clear_pointer(&shapes->values, g_free);
	g_clear_pointer(&shapes->nodes, g_free);
	g_clear_pointer(&shapes->exported_sizes, g_hash_table_unref);
	g_clear_pointer(&shapes->symbols, input_symbols_free);
	g_clear_pointer(&shapes->changes, changes_free);
	g_clear_pointer(&shapes->attributes, attributes_free);
	shapes->changes_are_stale = false;
	g_clear_pointer(&shapes->sample_sizes, g_array_unref);
	shapes->n_values = shapes->n_nodes = 0;
	g_array_set_size(shapes->findings, 0);
}

static void mark_stale(struct shapes *shapes, struct node *top)
{
	if (top && shapes->nodes[top->id] != NODE_PENDING) {
		shapes->nodes[top->id] = NODE_PENDING;
		g_ptr_array_add(shapes->stack, top);
	}
}

static void forget_outputs(struct shapes *shapes, const struct node *top)
{
	for (uint32_t i = 0; i < top->n_out; i++) {
		if (!top->out[i])
			continue;
		shapes->values[top->out[i]->id].fact = NULL;
		for_each_use (use, top->out[i])
			mark_stale(shapes, top_of(shapes, use->node));
	}
}

/* The node may be pending and still have users that are done: those of a value it now defines. */
static void forget_from(struct shapes *shapes, const struct node *top)
{
	GPtrArray *stack = shapes->stack;

	if (!top)
		return;
	shapes->nodes[top->id] = NODE_PENDING;
	forget_outputs(shapes, top);
	while (stack->len)
		forget_outputs(shapes, g_ptr_array_steal_index(stack, stack->len - 1));
}

static void forget_producer(struct shapes *shapes, const struct value *value)
{
	forget_from(shapes, top_of_value(shapes, value));
}

/* The NonZero nodes that read one value name their size after the first of them. */
static void forget_counts(struct shapes *shapes, const struct value *value)
{
	for_each_use (use, value)
		if (use->node->op == OP_NON_ZERO)
			forget_from(shapes, top_of(shapes, use->node));
}

/* Visits what the edited node reads now, and what it read before. */
static void for_changed_inputs(struct shapes *shapes, const struct edit *edit,
			       void (*forget)(struct shapes *, const struct value *))
{
	struct value *const *before = edit->other;

	for (uint32_t i = 0; i < edit->node->n_in; i++)
		if (edit->node->in[i] && (edit->kind != EDIT_INPUT || i == edit->index))
			forget(shapes, edit->node->in[i]);
	if (edit->kind == EDIT_INPUT && edit->other)
		forget(shapes, edit->other);
	for (uint32_t i = 0; edit->kind == EDIT_INPUTS && i < edit->index; i++)
		if (before[i])
			forget(shapes, before[i]);
}

static void forget_edited_node(struct shapes *shapes, const struct edit *edit)
{
	if (edit->kind == EDIT_PLACE_NODE)
		forget_values(shapes, edit->node);
	if (edit->node->op == OP_NON_ZERO)
		for_changed_inputs(shapes, edit, forget_counts);
	/*
	 * A value that becomes a result of the model, or ceases to be one, changes its declared
	 * type.
	 */
	if (edit->node == &shapes->graph->main->ret)
		for_changed_inputs(shapes, edit, forget_producer);
	const struct node *top = top_of(shapes, edit->node);

	/* Many edits within one block would each go through all outputs of its owner. */
	if (top && (top == edit->node || shapes->nodes[top->id] != NODE_PENDING))
		forget_from(shapes, top);
}

static bool edit_changes_everything(const struct edit *edit)
{
	switch (edit->kind) {
	case EDIT_BINDINGS:
	case EDIT_MEASUREMENT:
	case EDIT_BLOCK_INPUTS:
		return true;
	case EDIT_NAME: /* a nameless dimension is called after its input */
	case EDIT_DECLARATION:
		return value_is_model_input(edit->value);
	case EDIT_DEFINITION:
		return edit->value->kind == VALUE_INPUT || edit->index == VALUE_INPUT;
	default:
		return edit->node && edit->node->block && edit->node->block->function;
	}
}

static void forget_value(struct shapes *shapes, const struct value *value)
{
	shapes->values[value->id].fact = NULL;
	for_each_use (use, value)
		forget_from(shapes, top_of(shapes, use->node));
}

/* An edit anywhere may change what is written, and so facts upstream of it. */
static void note_moved_writes(struct shapes *shapes, const struct edit *edit)
{
	if (!shapes->changes || edit->kind == EDIT_NAME || edit->kind == EDIT_NODE_NAME)
		return;
	if (shapes->is_for_rewrites)
		shapes->changes_are_stale = true;
	else
		forget_everything(shapes);
}

void shapes_catch_up(struct shapes *shapes)
{
	if (shapes->changes_are_stale)
		forget_everything(shapes);
}

static void on_edit(const struct edit *edit, void *data)
{
	struct shapes *shapes = data;

	shapes->budget.model_spent = 0;
	note_moved_writes(shapes, edit);
	if (edit_changes_everything(edit))
		forget_everything(shapes);
	if (!shapes->nodes)
		return;
	shapes_make_room(shapes);
	if (edit->kind == EDIT_DEFINITION)
		forget_value(shapes, edit->value);
	else if (edit->kind == EDIT_DECLARATION)
		forget_producer(shapes, edit->value);
	else if (edit->node && edit->kind != EDIT_NODE_NAME)
		forget_edited_node(shapes, edit);
}

struct shapes *shapes_new(struct graph *graph)
{
	struct shapes *shapes = g_new0(struct shapes, 1);

	shapes->graph = graph;
	shapes->is_torch = graph_is_torch(graph);
	shapes->premises = premise_table_new();
	shapes->findings = g_array_new(false, false, sizeof(struct finding));
	shapes->messages = g_string_chunk_new(1024);
	shapes->stack = g_ptr_array_new();
	shapes->reads = g_ptr_array_new();
	shapes->open_calls = g_ptr_array_new();
	shapes->fresh_numbers = g_hash_table_new(NULL, NULL);
	journal_observe(graph, on_edit, shapes);
	return shapes;
}

struct shapes *shapes_new_for_measured_rewrites(struct graph *graph)
{
	struct shapes *shapes = shapes_new(graph);

	shapes->is_for_rewrites = true;
	return shapes;
}

struct shapes *shapes_new_for_rewrites(struct graph *graph)
{
	struct shapes *shapes = shapes_new_for_measured_rewrites(graph);

	shapes->ignores_measurement = true;
	return shapes;
}

const struct graph *shapes_graph(const struct shapes *shapes)
{
	return shapes->graph;
}

void shapes_free(struct shapes *shapes)
{
	if (!shapes)
		return;
	journal_unobserve(shapes->graph, on_edit, shapes);
	forget_everything(shapes);
	fact_table_clear(&shapes->facts);
	premise_table_free(shapes->premises);
	g_array_unref(shapes->findings);
	g_ptr_array_unref(shapes->stack);
	g_ptr_array_unref(shapes->reads);
	g_ptr_array_unref(shapes->open_calls);
	g_hash_table_unref(shapes->fresh_numbers);
	g_string_chunk_free(shapes->messages);
	for (size_t i = 0; i < G_N_ELEMENTS(shapes->scratch); i++)
		arena_clear(&shapes->scratch[i]);
	g_free(shapes);
}

/* True if the node has to wait for any. */
static bool push_pending_producers(struct shapes *shapes, const struct node *node)
{
	struct value *const *reads = node->in;
	guint count = node->in_cycle ? 0 : node->n_in, before = shapes->stack->len;

	if (node->has_blocks && !node->in_cycle) {
		g_ptr_array_set_size(shapes->reads, 0);
		node_reads(node, shapes->reads);
		reads = (struct value *const *)shapes->reads->pdata;
		count = shapes->reads->len;
	}
	while (count-- > 0) {
		if (!reads[count] || !reads[count]->producer)
			continue;
		struct node *producer = reads[count]->producer;

		if (shapes->nodes[producer->id] == NODE_PENDING &&
		    producer->block == shapes->graph->main)
			g_ptr_array_add(shapes->stack, producer);
	}
	if (changes_need_order(shapes) && node->prev &&
	    shapes->nodes[node->prev->id] == NODE_PENDING)
		g_ptr_array_add(shapes->stack, node->prev);
	return shapes->stack->len > before;
}

static void abandon_stack(struct shapes *shapes)
{
	for (guint i = 0; i < shapes->stack->len; i++) {
		uint32_t *state = &shapes->nodes[((struct node *)shapes->stack->pdata[i])->id];

		if (*state == NODE_WAITING)
			*state = NODE_PENDING;
	}
	g_ptr_array_set_size(shapes->stack, 0);
}

/* False after Ctrl-C. */
static bool infer_with_ancestors(struct shapes *shapes, const struct node *goal)
{
	GPtrArray *stack = shapes->stack;

	if (shapes->nodes[goal->id] >= NODE_DONE)
		return true;
	shapes->nodes[goal->id] = NODE_WAITING;
	push_pending_producers(shapes, goal);
	while (stack->len && !interrupted) {
		const struct node *node = stack->pdata[stack->len - 1];
		uint32_t *state = &shapes->nodes[node->id];

		if (*state == NODE_PENDING) {
			*state = NODE_WAITING;
			if (push_pending_producers(shapes, node))
				continue;
		}
		if (*state == NODE_WAITING)
			infer_top_node(shapes, node);
		g_ptr_array_steal_index(stack, stack->len - 1);
	}
	if (!interrupted)
		return infer_top_node(shapes, goal);
	abandon_stack(shapes);
	shapes->nodes[goal->id] = NODE_PENDING;
	return false;
}

bool infer_in_turn(struct shapes *shapes, const struct node *top)
{
	shapes_make_room(shapes);
	prefetch_after(shapes->graph, top);
	return infer_with_ancestors(shapes, top);
}

void shapes_infer_all(struct shapes *shapes)
{
	for_each_node (node, shapes->graph->main)
		if (!infer_in_turn(shapes, node))
			return;
}

/* NULL where nothing can be known. */
static const struct value_state *state_on_demand(struct shapes *shapes, const struct value *value)
{
	if (value->kind == VALUE_UNDEFINED || value->kind == VALUE_DETACHED)
		return NULL;
	shapes_make_room(shapes);
	if (value->kind == VALUE_PARAM || value_is_model_input(value))
		return value_state(shapes, value);
	const struct node *top = top_of_value(shapes, value);

	if (!top || !top->attached || !infer_with_ancestors(shapes, top))
		return NULL;
	return value_state(shapes, value);
}

const struct fact *shapes_fact(struct shapes *shapes, const struct value *value)
{
	const struct value_state *state = state_on_demand(shapes, value);

	if (!state || !state->fact)
		return &fact_unknown;
	return shapes->is_torch ? changes_throughout(shapes, value, state->fact) : state->fact;
}

static bool holds_of_parts(const struct fact *fact, bool (*holds)(const struct fact *))
{
	if (fact->kind == TYPE_OPAQUE || (fact->kind != TYPE_TENSOR && fact->length == 0))
		return true;
	for (dim_t i = 0; fact->members && i < fact->length; i++)
		if (!holds_of_parts(fact->members[i], holds))
			return false;
	return fact->members || (fact->member && fact->member->kind == TYPE_OPAQUE) || holds(fact);
}

static bool is_fixed(const struct fact *fact)
{
	return !fact_is_dynamic(fact);
}

static bool torch_value_is(struct shapes *shapes, const struct value *value,
			   bool (*holds)(const struct fact *))
{
	const struct value_state *state = state_on_demand(shapes, value);
	const struct type *type = value_declared_type(value);

	return (state && state->unreached) ||
	       (value->producer && value->producer->op == OP_PRIM_UNINITIALIZED) ||
	       (type && type->spelling && type->kind == TYPE_TENSOR && !type->rank) ||
	       holds_of_parts(shapes_fact(shapes, value), holds);
}

bool shapes_is_known(struct shapes *shapes, const struct value *value)
{
	return shapes->is_torch ? torch_value_is(shapes, value, fact_is_complete)
				: fact_is_complete(shapes_fact(shapes, value));
}

bool shapes_is_dynamic(struct shapes *shapes, const struct value *value)
{
	return shapes->is_torch ? !torch_value_is(shapes, value, is_fixed)
				: fact_is_dynamic(shapes_fact(shapes, value));
}

enum fact_source shapes_source(struct shapes *shapes, const struct value *value)
{
	if (value->kind == VALUE_PARAM)
		return SOURCE_STORED;
	const struct value_state *state = state_on_demand(shapes, value);

	if (state && state->is_measured)
		return SOURCE_MEASURED;
	return value_is_model_input(value) || (state && state->is_trusted) ? SOURCE_DECLARED
									   : SOURCE_INFERRED;
}

/* The node of the main block around it, now done; NULL if there is none, or after Ctrl-C. */
static const struct node *inferred_top(struct shapes *shapes, const struct node *node)
{
	const struct node *top = top_of(shapes, node);

	shapes_make_room(shapes);
	return top && top->attached && infer_with_ancestors(shapes, top) ? top : NULL;
}

const char *shapes_loss(struct shapes *shapes, const struct node *node)
{
	const struct node *top = inferred_top(shapes, node);
	size_t count = 0;
	const struct finding *found = top ? findings_of(shapes, top, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		if (found[i].node == node && found[i].kind != FINDING_DEMAND)
			return found[i].text;
	return NULL;
}

const GArray *shapes_input_symbols(struct shapes *shapes)
{
	return input_symbols_list(shapes_symbols(shapes));
}

void shapes_infer_again(struct shapes *shapes, const struct node *top)
{
	if (!infer_top_node(shapes, top))
		forget_from(shapes, top);
}

bool shapes_try(struct shapes *shapes, const struct node *node, const struct fact *const *inputs,
		const struct fact **outputs)
{
	const struct node *top = inferred_top(shapes, node);
	bool fits = infer_with_inputs(shapes, top ? top : node, NULL, node, inputs, outputs);

	if (top && node->has_blocks)
		shapes_infer_again(shapes, top);
	return fits;
}
