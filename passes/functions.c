/* Which of the model's functions are still called. */
#include "passes/rewriter.h"

struct calls {
	GHashTable *called;
	GPtrArray *pending; /* blocks */
};

static void note_blocks(struct calls *calls, const struct attr *attrs, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		for (uint32_t k = 0; attrs[i].kind == ATTR_BLOCK && k < attrs[i].count; k++)
			g_ptr_array_add(calls->pending, attrs[i].blocks[k]);
}

static void note_calls(struct calls *calls, const struct block *block)
{
	for_each_node (node, block) {
		struct function *function = node->type->function;

		if (node->has_blocks)
			note_blocks(calls, node->attrs, node->n_attrs);
		if (function && g_hash_table_add(calls->called, function)) {
			g_ptr_array_add(calls->pending, function->body);
			note_blocks(calls, function->attrs, function->n_attrs);
		}
	}
}

bool remove_uncalled_functions(struct graph *graph)
{
	g_autoptr(GHashTable) called = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	const GPtrArray *functions = graph->functions;
	bool removed = false;

	if (functions->len)
		g_ptr_array_add(pending, graph->main);
	while (pending->len)
		note_calls(&(struct calls){ called, pending },
			   g_ptr_array_steal_index(pending, pending->len - 1));
	for (guint i = 0; i < functions->len; i++) {
		struct function *function = functions->pdata[i];

		if (!function->removed && !g_hash_table_contains(called, function)) {
			edit_remove_function(graph, function);
			removed = true;
		}
	}
	return removed;
}
