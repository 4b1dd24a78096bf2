/*
 * Nodes are moved, and keep their ids. All that stands before the group in hand is in its final
 * order, and the rest is in its old one, so the block is sorted after every rewrite.
 */
#include "passes/partition/enclose.h"

#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "passes/partition/key.h"
#include "passes/rewriter.h"

struct encloser {
	struct rewriter *rw;
	const struct layout *layout;
	const char *engine_op;
	struct node *unplaced; /* the first node of the main block that is not in its final place */
	GHashTable *keys;

	/* Of the group in hand. */
	uint32_t group;
	struct block *body;
	GPtrArray *stand_ins; /* by value id: what the body reads instead, if it lies there */
	GPtrArray *inputs, *twins, *results;
};

typedef void (*read_visitor)(struct encloser *encloser, struct node *reader, uint32_t index);

/* The inputs that the node, or one in its blocks, takes from the main block outside the group. */
static void visit_outer_reads(struct encloser *encloser, struct node *node, read_visitor visit)
{
	struct block *block;

	for (uint32_t i = 0; i < node->n_in; i++) {
		const struct value *value = node->in[i];

		if (value && value->block == encloser->rw->graph->main &&
		    value->kind != VALUE_PARAM &&
		    layout_group(encloser->layout, value->producer) != encloser->group)
			visit(encloser, node, i);
	}
	for (uint32_t i = 0; node->has_blocks && (block = node_block(node, i)); i++) {
		for_each_node (nested, block)
			visit_outer_reads(encloser, nested, visit);
		visit_outer_reads(encloser, &block->ret, visit);
	}
}

static struct value *new_twin(struct graph *graph, const struct value *value)
{
	struct value *twin = graph_new_value(graph, "");

	twin->name = value->name;
	twin->declared = value->declared;
	return twin;
}

static struct value *stand_in(const struct encloser *encloser, const struct value *value)
{
	struct value *inner = encloser->stand_ins->pdata[value->id];

	return inner && inner->block == encloser->body ? inner : NULL;
}

static bool is_portable(const struct encloser *encloser, const struct value *value)
{
	return value->producer && bitset_has(encloser->layout->portable, value->producer->id);
}

static void note_input(struct encloser *encloser, struct node *reader, uint32_t index)
{
	struct value *value = reader->in[index];

	if (stand_in(encloser, value) || is_portable(encloser, value))
		return;
	struct value *twin = new_twin(encloser->rw->graph, value);

	twin->kind = VALUE_INPUT;
	twin->block = encloser->body;
	encloser->stand_ins->pdata[value->id] = twin;
	g_ptr_array_add(encloser->inputs, value);
	g_ptr_array_add(encloser->twins, twin);
}

static bool is_inside(const struct encloser *encloser, const struct node *node)
{
	while (node->block != encloser->body && node->block->owner)
		node = node->block->owner;
	return node->block == encloser->body ||
	       layout_group(encloser->layout, node) == encloser->group;
}

static bool is_read_outside(const struct encloser *encloser, const struct value *value)
{
	for_each_use (use, value)
		if (!is_inside(encloser, use->node))
			return true;
	return false;
}

static void move_node(struct encloser *encloser, struct node *node, struct block *block,
		      struct node *before)
{
	if (node == encloser->unplaced)
		encloser->unplaced = node->next;
	if (node != before)
		edit_move_node(encloser->rw->graph, node, block, before);
}

static struct node *copy_constant(struct encloser *encloser, const struct node *old,
				  struct node *before)
{
	struct graph *graph = encloser->rw->graph;
	struct node *node = graph_new_node(graph, old->type, "", old->n_in, 1);

	node->name = *old->name ? rw_node_name(encloser->rw, old->name) : "";
	node->attrs = old->attrs;
	node->n_attrs = old->n_attrs;
	node->scope = old->scope;
	node->notes = old->notes;
	for (uint32_t i = 0; i < old->n_in; i++)
		node->in[i] = old->in[i];
	node->out[0] = new_twin(graph, old->out[0]);
	node->out[0]->name = rw_value_name(encloser->rw, old->out[0]->name);
	edit_insert_node(graph, node, encloser->body, before);
	return node;
}

static void rewire(struct encloser *encloser, struct node *reader, uint32_t index);

/* The last group to read it gets the node itself. */
static void bring_constant(struct encloser *encloser, struct value *value, struct node *reader)
{
	struct node *node = value->producer, *before = node_within(reader, encloser->body);

	if (is_read_outside(encloser, value))
		node = copy_constant(encloser, node, before);
	else
		move_node(encloser, node, encloser->body, before);
	encloser->stand_ins->pdata[value->id] = node->out[0];
	visit_outer_reads(encloser, node, rewire);
}

static void rewire(struct encloser *encloser, struct node *reader, uint32_t index)
{
	struct value *value = reader->in[index];

	if (!stand_in(encloser, value))
		bring_constant(encloser, value, reader);
	if (stand_in(encloser, value) != value)
		edit_set_input(encloser->rw->graph, reader, index, stand_in(encloser, value));
}

static void find_ports(struct encloser *encloser, struct node *const *members, uint32_t count)
{
	g_ptr_array_set_size(encloser->stand_ins, (gint)encloser->rw->graph->values->len);
	g_ptr_array_set_size(encloser->inputs, 0);
	g_ptr_array_set_size(encloser->twins, 0);
	g_ptr_array_set_size(encloser->results, 0);
	for (uint32_t i = 0; i < count; i++) {
		visit_outer_reads(encloser, members[i], note_input);
		for (uint32_t k = 0; k < members[i]->n_out; k++)
			if (members[i]->out[k] && is_read_outside(encloser, members[i]->out[k]))
				g_ptr_array_add(encloser->results, members[i]->out[k]);
	}
}

static void set_inputs(struct graph *graph, struct node *node, const GPtrArray *values)
{
	node_allocate_inputs(graph, node, values->len);
	for (guint i = 0; i < values->len; i++)
		node->in[i] = values->pdata[i];
}

static void set_ports(const struct encloser *encloser, struct node *engine)
{
	struct graph *graph = encloser->rw->graph;
	struct block *body = encloser->body;

	set_inputs(graph, engine, encloser->inputs);
	set_inputs(graph, &body->ret, encloser->results);
	body->n_inputs = engine->n_in;
	body->inputs = arena_new(&graph->arena, struct value *, body->n_inputs);
	for (uint32_t i = 0; i < body->n_inputs; i++)
		body->inputs[i] = encloser->twins->pdata[i];
	engine->n_out = body->ret.n_in;
	engine->out = arena_new(&graph->arena, struct value *, engine->n_out);
	for (uint32_t i = 0; i < engine->n_out; i++)
		engine->out[i] = new_twin(graph, body->ret.in[i]);
}

static void redirect_outer_uses(const struct encloser *encloser, const struct node *engine)
{
	for (uint32_t i = 0; i < engine->n_out; i++) {
		for (struct use *use = encloser->body->ret.in[i]->uses, *next; use; use = next) {
			next = use->next;
			if (!is_inside(encloser, use->node))
				edit_set_input(encloser->rw->graph, use->node, use_index(use),
					       engine->out[i]);
		}
	}
}

/* The innermost module that holds them all. */
static const struct scope *common_scope(struct node *const *members, uint32_t count)
{
	const struct scope *scope = members[0]->scope;

	for (uint32_t i = 1; i < count; i++)
		while (scope && !scope_is_within(members[i]->scope, scope))
			scope = scope->parent;
	return scope;
}

static void enclose(struct encloser *encloser, struct node *const *members, uint32_t count)
{
	struct graph *graph = encloser->rw->graph;
	struct key key = group_key(members, count, encloser->keys);
	struct node *engine =
		engine_node_new(graph, encloser->engine_op, key.text, encloser->group);

	g_hash_table_add(encloser->keys, (char *)engine->name);
	encloser->body = engine_body(engine);
	engine->scope = common_scope(members, count);
	find_ports(encloser, members, count);
	set_ports(encloser, engine);
	edit_insert_node(graph, engine, graph->main, encloser->unplaced);
	for (uint32_t i = 0; i < count; i++) {
		visit_outer_reads(encloser, members[i], rewire);
		move_node(encloser, members[i], encloser->body, NULL);
	}
	redirect_outer_uses(encloser, engine);
}

static const char *reason_for(const struct encloser *encloser, struct node *const *members,
			      uint32_t count)
{
	struct arena *arena = &encloser->rw->graph->arena;
	const struct node *first = members[0], *last = members[count - 1];

	if (count == 1)
		return arena_printf(arena, "@%u becomes group %u", first->id, encloser->group);
	return arena_printf(arena, "%u nodes from @%u to @%u become group %u", count, first->id,
			    last->id, encloser->group);
}

static struct pass_run begin_run(const struct history *history, const char *name)
{
	return (struct pass_run){ name, history->open->rewrites->len,
				  .seconds = (double)g_get_monotonic_time() / G_USEC_PER_SEC };
}

static void end_run(struct history *history, struct pass_run run)
{
	run.end = history->open->rewrites->len;
	run.seconds = (double)g_get_monotonic_time() / G_USEC_PER_SEC - run.seconds;
	g_array_append_val(history->open->runs, run);
}

void enclose_groups(struct history *history, const struct layout *layout, const char *engine_op)
{
	struct graph *graph = history->graph;
	struct pass_run run = begin_run(history, "partition");
	struct node *const *nodes = (struct node *const *)layout->sequence->pdata;
	g_auto(Rewriter) rw = { graph };
	g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) inputs = g_ptr_array_new(), twins = g_ptr_array_new(),
			     results = g_ptr_array_new();
	g_autoptr(GPtrArray) stand_ins = g_ptr_array_new();
	struct encloser encloser = {
		&rw,    layout, engine_op, graph->main->first, keys, .stand_ins = stand_ins,
		inputs, twins,  results
	};

	for (guint first = 0, end; encloser.group < layout->n_groups && !interrupted; first = end) {
		end = first + 1;
		if (!layout_group(layout, nodes[first])) {
			if (nodes[first]->block == graph->main)
				move_node(&encloser, nodes[first], graph->main, encloser.unplaced);
			continue;
		}
		encloser.group++;
		while (end < layout->sequence->len &&
		       layout_group(layout, nodes[end]) == encloser.group)
			end++;
		enclose(&encloser, nodes + first, end - first);
		history_add_rewrite(history, reason_for(&encloser, nodes + first, end - first),
				    nodes[first]);
	}
	end_run(history, run);
}

/* A pass may have stored some in the body. */
static void move_out_params(struct graph *graph, const struct block *body)
{
	for (uint32_t i = 0; i < body->n_params; i++) {
		if (body->params[i]->kind != VALUE_PARAM)
			continue;
		struct value *param = new_twin(graph, body->params[i]);

		param->block = graph->main;
		edit_define(graph, param, VALUE_PARAM, body->params[i]->tensor);
		redirect_uses(graph, body->params[i], param);
	}
}

/* After a pass, another value of the body may have the name that a result is known by outside. */
static void take_outer_names(struct graph *graph, const struct node *engine)
{
	const struct block *body = engine_body(engine);

	for (uint32_t i = 0; i < engine->n_out; i++) {
		struct value *result = body->ret.in[i];
		const char *name = engine->out[i]->name;

		if (!result->producer || !strcmp(result->name, name))
			continue;
		for_each_node (node, body)
			for (uint32_t k = 0; k < node->n_out; k++)
				if (node->out[k] && !strcmp(node->out[k]->name, name))
					edit_rename(graph, node->out[k], result->name);
		edit_rename(graph, result, name);
	}
}

void dissolve_group(struct graph *graph, struct node *engine)
{
	struct block *body = engine_body(engine);

	take_outer_names(graph, engine);
	for (uint32_t i = 0; i < body->n_inputs; i++)
		redirect_uses(graph, body->inputs[i], engine->in[i]);
	move_out_params(graph, body);
	while (body->first)
		edit_move_node(graph, body->first, graph->main, engine);
	for (uint32_t i = 0; i < engine->n_out; i++)
		redirect_uses(graph, engine->out[i], body->ret.in[i]);
	edit_remove_node(graph, engine);
}

void dissolve_groups(struct history *history)
{
	struct pass_run run = begin_run(history, "dissolve-groups");

	if (!graph_has_engines(history->graph))
		return;
	for (struct node *node = history->graph->main->first, *next; node; node = next) {
		next = node->next;
		if (!node_is_engine(node))
			continue;
		dissolve_group(history->graph, node);
		history_add_rewrite(history, "the group of an earlier partition is dissolved",
				    node);
	}
	end_run(history, run);
}
