/* Keeps the order of nodes, and the marks of cycles and of names defined twice, up to date. */
#include "passes/edits/edits.h"
#include "passes/shadowing.h"

bool restore_order(struct graph *graph, struct block *block)
{
	g_autoptr(GHashTable) in_cycles = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) order = block_order(block, in_cycles);
	struct node *place = block->first;

	for (guint i = 0; i < order->len; i++) {
		struct node *node = order->pdata[i];
		bool in_cycle = g_hash_table_contains(in_cycles, node);

		if (in_cycle && !node->in_cycle)
			return false;
		if (node == place)
			place = place->next;
		else
			edit_move_node(graph, node, block, place);
		if (node->in_cycle != in_cycle)
			edit_toggle_in_cycle(graph, node);
	}
	return true;
}

static void refresh_cycles(struct graph *graph)
{
	g_autoptr(GHashTable) sorted = g_hash_table_new(NULL, NULL);

	for (guint id = 0; id < graph->nodes->len; id++) {
		const struct node *node = graph_node(graph, id);

		if (node->in_cycle && node_is_live(node) && g_hash_table_add(sorted, node->block))
			restore_order(graph, node->block);
	}
}

static void refresh_redefinitions(struct graph *graph)
{
	g_autoptr(GHashTable) defined =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	guint end = graph->values->len;

	while (end && !graph_value(graph, end - 1)->redefines)
		end--;
	for (guint id = 0; id < end; id++) {
		struct value *value = graph_value(graph, id);

		if (value_is_live(value) &&
		    g_hash_table_add(defined,
				     g_strdup_printf("%p %s", (void *)value->block, value->name)) &&
		    value->redefines)
			edit_toggle_redefines(graph, value);
	}
}

void refresh_defects(struct graph *graph)
{
	g_auto(Rewriter) rw = rewriter_open(graph);

	rename_shadowing_values(&rw);
	refresh_cycles(graph);
	refresh_redefinitions(graph);
}
