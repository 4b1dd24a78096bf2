/* The names of a trace's values and nodes. */
#include "ir/graph/free_name.h"
#include "passes/trace/maker.h"

static const char *free_name(struct maker *maker, const char *wish)
{
	return claim_free_name(&maker->graph->arena, maker->names, wish, '_', 1);
}

void give_name(struct maker *maker, struct value *value, const char *name)
{
	value->name = arena_strdup(&maker->graph->arena, name);
	g_hash_table_insert(maker->names, (char *)value->name, NULL);
	g_hash_table_add(maker->named, value);
}

static void name_params(struct maker *maker)
{
	g_autoptr(GPtrArray) displaced = g_ptr_array_new();

	for (guint i = 0; i < maker->params->len; i++) {
		struct value *param = maker->params->pdata[i];

		if (*param->name && g_hash_table_contains(maker->names, param->name))
			g_ptr_array_add(displaced, param);
		else if (*param->name)
			give_name(maker, param, param->name);
	}
	for (guint i = 0; i < displaced->len; i++) {
		struct value *param = displaced->pdata[i];

		give_name(maker, param, free_name(maker, param->name));
	}
}

/* What is computed comes first, and then the literals. */
static void name_temporaries(struct maker *maker)
{
	g_autoptr(GString) name = g_string_new(NULL);
	uint64_t count = 0;

	for (int are_params = 0; are_params < 2; are_params++) {
		for (uint32_t id = 0; id < maker->graph->values->len; id++) {
			struct value *value = graph_value(maker->graph, id);

			if ((value->kind == VALUE_PARAM) != are_params ||
			    g_hash_table_contains(maker->named, value))
				continue;
			do
				g_string_printf(name, "%s%" G_GUINT64_FORMAT, maker->request.prefix,
						count++);
			while (g_hash_table_contains(maker->names, name->str));
			give_name(maker, value, name->str);
		}
	}
}

/* A node keeps its name, so that it can be found in the model. */
static void name_nodes(struct maker *maker)
{
	for_each_graph_node (node, maker->graph) {
		const struct value *output = node_output(node, 0);

		if (!*node->name && output && maker->dialect == DIALECT_TORCH)
			node->name = output->name;
		else if (*node->name && (!output || strcmp(node->name, output->name) != 0))
			node->name = free_name(maker, node->name);
	}
}

void give_names(struct maker *maker)
{
	name_params(maker);
	name_temporaries(maker);
	name_nodes(maker);
}
