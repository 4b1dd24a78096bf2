#include "passes/shadowing.h"

#include "ir/graph/group.h"
#include "passes/dialect.h"

static void add_values(GPtrArray *defined, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (values[i] && values[i]->kind != VALUE_DETACHED)
			g_ptr_array_add(defined, values[i]);
}

static GPtrArray *defined_values(const struct block *block)
{
	GPtrArray *defined = g_ptr_array_new();

	add_values(defined, block->inputs, block->n_inputs);
	add_values(defined, block->params, block->n_params);
	for_each_node (node, block)
		add_values(defined, node->out, node->n_out);
	return defined;
}

/* `outer` holds the names of all the blocks around this one. */
static void rename_in_block(struct rewriter *rw, const struct block *block, GHashTable *outer)
{
	g_autoptr(GPtrArray) defined = defined_values(block);
	g_autoptr(GPtrArray) added = g_ptr_array_new();
	/* A group's values share their names with their twins on purpose. */
	bool may_rename = block->owner && !node_is_engine(block->owner);
	const struct block *nested;

	for (guint i = 0; may_rename && i < defined->len; i++) {
		struct value *value = defined->pdata[i];

		if (*value->name && g_hash_table_contains(outer, value->name))
			edit_rename(rw->graph, value, rw_value_name(rw, value->name));
	}
	for (guint i = 0; i < defined->len; i++) {
		char *name = (char *)((struct value *)defined->pdata[i])->name;

		if (g_hash_table_add(outer, name))
			g_ptr_array_add(added, name);
	}
	for_each_node (node, block)
		for (uint32_t i = 0; node->has_blocks && (nested = node_block(node, i)); i++)
			rename_in_block(rw, nested, outer);
	for (guint i = 0; i < added->len; i++)
		g_hash_table_remove(outer, added->pdata[i]);
}

static bool has_nested_blocks(const struct graph *graph)
{
	for_each_node (node, graph->main) {
		prefetch_after(graph, node);
		if (node->has_blocks)
			return true;
	}
	return false;
}

void rename_shadowing_values(struct rewriter *rw)
{
	g_autoptr(GHashTable) outer = g_hash_table_new(g_str_hash, g_str_equal);

	if (dialect_of_graph(rw->graph) == DIALECT_ONNX && has_nested_blocks(rw->graph))
		rename_in_block(rw, rw->graph->main, outer);
}
