#include "passes/census.h"

#include "ir/graph/bitset.h"

static void count_params(struct census *census, const struct block *block)
{
	for (uint32_t i = 0; i < block->n_params; i++) {
		const struct value *param = block->params[i];

		if (param->kind != VALUE_PARAM)
			continue;
		census->weights++;
		census->parameters += param->tensor->count;
		census->parameter_bytes += tensor_bytes(param->tensor);
	}
}

static gint commonest_first(gconstpointer left, gconstpointer right)
{
	const struct op_count *a = left, *b = right;

	return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

static void count_op(struct census *census, GHashTable *places, const char *name)
{
	guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, name));

	if (!place) {
		struct op_count first = { name };

		place = g_array_append_val(census->ops, first)->len;
		g_hash_table_insert(places, (char *)name, GUINT_TO_POINTER(place));
	}
	g_array_index(census->ops, struct op_count, place - 1).count++;
}

struct census census_take(const struct graph *graph)
{
	struct census census = { .ops = g_array_new(false, false, sizeof(struct op_count)) };
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < graph->functions->len; i++)
		census.functions += !((struct function *)graph->functions->pdata[i])->removed;
	count_params(&census, graph->main);
	for_each_graph_node (node, graph) {
		const struct value *output = node_output(node, 0);
		const struct tensor *constant = output ? value_constant(output) : NULL;
		const struct block *block;

		census.nodes++;
		census.nested_nodes += node->block != graph->main;
		census.constant_bytes += constant ? tensor_bytes(constant) : 0;
		count_op(&census, places, node->type->name);
		for (uint32_t i = 0; (block = node_block(node, i)); i++)
			count_params(&census, block);
	}
	g_array_sort(census.ops, commonest_first);
	return census;
}

void census_clear(struct census *census)
{
	g_array_unref(census->ops);
}

static uint64_t new_parameters(const struct node *node, struct bitset *counted)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && node->in[i]->tensor && bitset_add(counted, node->in[i]->id))
			count += node->in[i]->tensor->count;
	return count;
}

/* A parent is made before its children, so comparing ids where two paths part gives tree order. */
int scope_compare(const struct scope *a, const struct scope *b)
{
	if (!a || !b)
		return !a - !b;
	int deeper = (int)a->depth - (int)b->depth;

	while (a->depth > b->depth)
		a = a->parent;
	while (b->depth > a->depth)
		b = b->parent;
	while (a->parent != b->parent) {
		a = a->parent;
		b = b->parent;
	}
	return a == b ? deeper : (a->id < b->id ? -1 : 1);
}

static gint in_tree_order(gconstpointer left, gconstpointer right)
{
	return scope_compare(((const struct scope_count *)left)->scope,
			     ((const struct scope_count *)right)->scope);
}

GArray *census_scopes(const struct graph *graph)
{
	g_autofree struct scope_count *by_id = g_new0(struct scope_count, graph->scopes->len + 1);
	g_autoptr(Bitset) counted = bitset_new(graph->values->len);
	GArray *counts = g_array_new(false, false, sizeof(struct scope_count));

	for_each_graph_node (node, graph) {
		uint64_t parameters = node->scope ? new_parameters(node, counted) : 0;

		for (const struct scope *scope = node->scope; scope; scope = scope->parent) {
			by_id[scope->id].scope = scope;
			by_id[scope->id].nodes++;
			by_id[scope->id].parameters += parameters;
		}
	}
	for (guint id = 0; id < graph->scopes->len; id++)
		if (by_id[id].nodes)
			g_array_append_val(counts, by_id[id]);
	g_array_sort(counts, in_tree_order);
	return counts;
}
