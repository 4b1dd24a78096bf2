#include "passes/needed.h"

#include "ir/graph/versions.h"

struct wish {
	version_t version;
	enum write least; /* that matters to the reader */
};

typedef struct needs {
	struct aliases *aliases;
	struct versions *versions;
	struct bitset *nodes;
	uint8_t *least; /* by version; WRITE_NONE while it is not needed */
	GPtrArray *pending_nodes;
	GArray *pending_versions; /* struct wish */
} Needs;

static struct needs needs_open(const struct graph *graph)
{
	struct aliases *aliases = aliases_new(graph);
	struct versions *versions = versions_new(graph, aliases, WRITE_DATA);

	return (struct needs){ aliases,
			       versions,
			       .nodes = bitset_new(graph->nodes->len),
			       .least = g_malloc0(versions_count(versions)),
			       .pending_nodes = g_ptr_array_new(),
			       .pending_versions = g_array_new(false, false, sizeof(struct wish)) };
}

static void needs_clear(struct needs *needs)
{
	versions_free(needs->versions);
	aliases_free(needs->aliases);
	g_free(needs->least);
	g_ptr_array_unref(needs->pending_nodes);
	g_array_unref(needs->pending_versions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Needs, needs_clear)

static void need_node(struct needs *needs, const struct node *node)
{
	if (node && bitset_add(needs->nodes, node->id))
		g_ptr_array_add(needs->pending_nodes, (gpointer)node);
}

static void need_value(struct needs *needs, const struct value *value)
{
	if (value)
		need_node(needs,
			  value->kind == VALUE_INPUT ? value->block->owner : value->producer);
}

static void need_version(struct needs *needs, struct wish wish)
{
	if (!wish.version ||
	    (needs->least[wish.version] && needs->least[wish.version] <= wish.least))
		return;
	needs->least[wish.version] = wish.least;
	g_array_append_val(needs->pending_versions, wish);
}

static void need_in_the_end(struct needs *needs, const struct value *value)
{
	struct regions parts =
		region_written_parts(needs->aliases, aliases_region(needs->aliases, value));

	need_value(needs, value);
	for (uint32_t i = 0; i < parts.count; i++)
		need_version(needs, (struct wish){ versions_last(needs->versions, parts.at[i]),
						   WRITE_DATA });
}

/* These leave the reading to whoever they hand their inputs to. */
static bool hands_on(const struct node *node, uint32_t input)
{
	return node->op == OP_PRIM_CALL || node->op == OP_PRIM_TUPLE_CONSTRUCT ||
	       node->op == OP_PRIM_LIST_CONSTRUCT || (node->op == OP_PRIM_LOOP && input >= 2);
}

static void need_inputs(struct needs *needs, const struct node *node, bool reads_memory)
{
	input_set unread = node_traits(node)->shape_only | node_traits(node)->type_only;
	struct version_list seen;

	for (uint32_t i = 0; i < node->n_in; i++) {
		need_value(needs, node->in[i]);
		if (!reads_memory || hands_on(node, i))
			continue;
		bool reads_data = !unread || !input_set_has(unread, torch_input_place(node, i));

		versions_read(needs->versions, node, i, &seen);
		for (uint32_t k = 0; k < seen.count; k++)
			need_version(needs, (struct wish){ seen.at[k],
							   reads_data ? WRITE_DATA : WRITE_SHAPE });
	}
}

static void follow_node(struct needs *needs, const struct node *node)
{
	const struct block *block;

	need_node(needs, node->block->owner);
	need_inputs(needs, node, true);
	need_version(needs,
		     (struct wish){ versions_of_attribute(needs->versions, node), WRITE_DATA });
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		need_inputs(needs, &block->ret, node->op == OP_UNKNOWN);
}

static struct bitset *follow_all(struct needs *needs)
{
	GPtrArray *nodes = needs->pending_nodes;
	GArray *versions = needs->pending_versions;

	while (nodes->len || versions->len) {
		if (nodes->len) {
			follow_node(needs, g_ptr_array_steal_index(nodes, nodes->len - 1));
			continue;
		}
		struct wish wish = g_array_index(versions, struct wish, versions->len - 1);
		const struct version *version = versions_get(needs->versions, wish.version);

		g_array_set_size(versions, versions->len - 1);
		if (version->kind == VERSION_WRITE && version->write >= wish.least)
			need_node(needs, version->node);
		for (int i = 0; i < 2; i++)
			need_version(needs, (struct wish){ version->from[i], wish.least });
	}
	return needs->nodes;
}

struct bitset *needed_by_model(const struct graph *graph)
{
	g_auto(Needs) needs = needs_open(graph);

	for (uint32_t i = 0; i < graph->main->ret.n_in; i++)
		need_in_the_end(&needs, graph->main->ret.in[i]);
	for (region_t region = 1; region < aliases_region_count(needs.aliases); region++)
		if (region_is_outside(needs.aliases, region))
			need_version(&needs, (struct wish){ versions_last(needs.versions, region),
							    WRITE_DATA });
	/* An edit may rule in a branch that is ruled out now. */
	for_each_graph_node (node, graph)
		if (node_is_observable(node) ||
		    ((node->op == OP_CALL || aliases_never_runs(needs.aliases, node)) &&
		     !node->has_blocks && node_has_effects(node)))
			need_node(&needs, node);
	return follow_all(&needs);
}

void mark_needed_by(const struct node *reader, struct bitset *needed)
{
	g_autoptr(GPtrArray) stack = g_ptr_array_new();
	struct block *block;

	g_ptr_array_add(stack, (void *)reader);
	while (stack->len) {
		const struct node *node = g_ptr_array_steal_index_fast(stack, stack->len - 1);

		for (uint32_t i = 0; i < node->n_in; i++) {
			struct node *producer = node->in[i] ? node->in[i]->producer : NULL;

			if (producer && bitset_add(needed, producer->id))
				g_ptr_array_add(stack, producer);
		}
		for (uint32_t i = 0; node->has_blocks && (block = node_block(node, i)); i++)
			g_ptr_array_add(stack, &block->ret);
	}
}
