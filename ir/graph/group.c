#include "ir/graph/group.h"

#include "ir/graph/build.h"
#include "ir/graph/effects.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/paddle.h"

/* With slots, an engine's type differs from that of an op of the model's with the same name. */
static const struct op_slots no_slots;

static const char *engine_domain(const struct graph *graph)
{
	if (graph_is_torch(graph))
		return DOMAIN_TORCH;
	if (graph_is_paddle(graph))
		return strcmp(graph->format, FORMAT_NAME_PIR) ? DOMAIN_PADDLE : DOMAIN_PIR;
	return DOMAIN_NNDB;
}

static const struct op_type *engine_type(struct graph *graph, const char *name)
{
	struct op_type wanted = { engine_domain(graph), name, "",
				  OP_PRIM_CALL,         1,    .slots = &no_slots };
	struct op_type *type = g_hash_table_lookup(graph->op_types, &wanted);

	if (!type) {
		wanted.name = arena_strdup(&graph->arena, name);
		type = arena_copy(&graph->arena, &wanted, sizeof(wanted));
		g_hash_table_add(graph->op_types, type);
	}
	return type;
}

struct node *engine_node_new(struct graph *graph, const char *op, const char *key, uint32_t number)
{
	struct arena *arena = &graph->arena;
	struct node *node = graph_new_node(graph, engine_type(graph, op), key, 0, 0);
	struct block *body = graph_new_block(graph, node, NULL);
	struct blob text = { node->name, strlen(key) };
	struct attr attrs[] = {
		{ "body", ATTR_BLOCK, .count = 1,
		  .blocks = arena_copy(arena, &body, sizeof(body)) },
		{ ENGINE_KEY, ATTR_STRING, .count = 1,
		  .strings = arena_copy(arena, &text, sizeof(text)) },
		{ "group", ATTR_INT, .count = 1,
		  .ints = arena_copy(arena, &(int64_t){ number }, sizeof(int64_t)) },
	};

	node->attrs = arena_copy(arena, attrs, sizeof(attrs));
	node->n_attrs = G_N_ELEMENTS(attrs);
	node->has_blocks = true;
	return node;
}

const char *engine_key(const struct node *engine)
{
	return attr_string(node_attr(engine, ENGINE_KEY), "");
}

uint32_t node_group(const struct node *node)
{
	while (node && node->block && node->block->owner)
		node = node->block->owner;
	return node && node_is_engine(node) ? attr_int(node_attr(node, "group"), 0) : 0;
}

bool graph_has_engines(const struct graph *graph)
{
	GHashTableIter types;
	gpointer key;
	bool has_had_one = false;

	/* This spares most graphs the walk. */
	g_hash_table_iter_init(&types, graph->op_types);
	while (g_hash_table_iter_next(&types, &key, NULL))
		has_had_one |= ((const struct op_type *)key)->slots == &no_slots;
	for (const struct node *node = graph->main->first; node && has_had_one; node = node->next)
		if (node_is_engine(node))
			return true;
	return false;
}

GPtrArray *engine_captures(const struct node *engine)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GPtrArray *reads = g_ptr_array_new();
	guint first = 0, kept = 0;

	node_reads(engine, reads);
	for (uint32_t i = 0; i < engine->n_in; i++)
		first += engine->in[i] != NULL;
	for (guint i = first; i < reads->len; i++)
		if (g_hash_table_add(seen, reads->pdata[i]))
			reads->pdata[kept++] = reads->pdata[i];
	g_ptr_array_set_size(reads, (gint)kept);
	return reads;
}

bool value_is_inner_twin(const struct value *value)
{
	const struct block *body = value->block;

	if (!body || !body->owner || !node_is_engine(body->owner))
		return false;
	for_each_use (use, value)
		if (use->node == &body->ret)
			return !strcmp(body->owner->out[use_index(use)]->name, value->name);
	return value_argument(value) && !strcmp(value_argument(value)->name, value->name);
}

const struct value *value_within_engine(const struct value *value)
{
	if (!value->producer || !node_is_engine(value->producer))
		return value;
	return engine_body(value->producer)->ret.in[value_place(value)];
}

GPtrArray *engine_results(const struct node *engine)
{
	const struct block *body = engine_body(engine);
	GPtrArray *results = g_ptr_array_new();

	for (uint32_t i = 0; i < body->ret.n_in; i++)
		g_ptr_array_add(results, body->ret.in[i]);
	for (const struct node *node = body->last; node && !results->len; node = node->prev)
		for (uint32_t i = 0; i < node->n_out; i++)
			if (node->out[i])
				g_ptr_array_add(results, node->out[i]);
	return results;
}
