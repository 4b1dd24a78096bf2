/*
 * The node that a failure names is tried alone first. Otherwise the end of the program is cut off
 * by bisection, then the side branches, then the start, and then ever smaller stretches in between,
 * until no single node can go. The end goes first since a cut behind the fault would feed its
 * effect to innocent nodes. If a block of a node that is left fails by itself, the search goes on
 * there.
 */
#include "passes/faults/reduction.h"

#include "ir/graph/checkpoint.h"
#include "ir/graph/error.h"
#include "ir/graph/journal.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"
#include "passes/driver.h"

struct search {
	const struct reduction *reduction;
	struct graph *graph;
	enum feeding feeding;
	GPtrArray *best;     /* NULL while that is the whole model */
	uint64_t best_count; /* of its nodes, with the nested ones and the constants */
	GHashTable *passed;  /* GBytes: the lists of nodes that have been tried in vain */
};

static bool fails(struct search *search, struct cut cut, uint64_t *count)
{
	const struct reduction *reduction = search->reduction;
	g_auto(Arena) arena = { 0 };
	G_GNUC_UNUSED g_auto(Checkpoint) whole = checkpoint_take(search->graph);

	if (interrupted || !cutter_apply(reduction->cutter, cut, &arena, NULL))
		return false;
	*count = search->graph->n_live_nodes;
	return (!cut.folds || *count < search->best_count) &&
	       reduction->fails_alike(reduction->context) && !interrupted;
}

/* It takes the list, which becomes the best if it fails. */
static bool try_nodes(struct search *search, GPtrArray *list)
{
	g_autoptr(GPtrArray) nodes = list;
	g_autoptr(GBytes) key = g_bytes_new(nodes->pdata, nodes->len * sizeof(gpointer));
	uint64_t count;

	if (!nodes->len || g_hash_table_contains(search->passed, key))
		return false;
	if (!fails(search, (struct cut){ nodes, search->feeding }, &count)) {
		g_hash_table_add(search->passed, g_steal_pointer(&key));
		return false;
	}
	g_clear_pointer(&search->best, g_ptr_array_unref);
	search->best = g_steal_pointer(&nodes);
	search->best_count = count;
	return true;
}

static GPtrArray *without(const GPtrArray *nodes, guint from, guint to)
{
	GPtrArray *rest = g_ptr_array_copy((GPtrArray *)nodes, NULL, NULL);

	return g_ptr_array_remove_range(rest, from, MIN(to, nodes->len) - from);
}

/* Constants come along with their readers. */
static GPtrArray *nodes_of(const struct block *block)
{
	GPtrArray *nodes = g_ptr_array_new();

	for_each_node (node, block)
		if (node->n_in || node_traits(node)->family != FAMILY_CONSTANT)
			g_ptr_array_add(nodes, node);
	return nodes;
}

static GPtrArray *best_nodes(const struct search *search)
{
	return search->best ? g_ptr_array_ref(search->best) : nodes_of(search->graph->main);
}

static void cut_off(struct search *search, bool at_end)
{
	g_autoptr(GPtrArray) nodes = best_nodes(search);

	/* So many can go, and so many cannot. */
	for (guint can = 0, cannot = nodes->len; cannot - can > 1 && !interrupted;) {
		guint count = can + (cannot - can) / 2, from = at_end ? nodes->len - count : 0;

		*(try_nodes(search, without(nodes, from, from + count)) ? &can : &cannot) = count;
	}
}

static void cut_side_branches(struct search *search)
{
	g_autoptr(GPtrArray) nodes = best_nodes(search), earlier = g_ptr_array_new();
	g_autoptr(Bitset) needed = bitset_new(search->graph->nodes->len);
	g_autoptr(GPtrArray) trunk = g_ptr_array_new();

	for (guint i = nodes->len; i-- > 0;) {
		const struct node *node = nodes->pdata[i];

		if (i + 1 < nodes->len && !bitset_has(needed, node->id))
			continue;
		bitset_add(needed, node->id);
		node_predecessors(node, earlier);
		for (guint k = 0; k < earlier->len; k++)
			bitset_add(needed, ((struct node *)earlier->pdata[k])->id);
	}
	for (guint i = 0; i < nodes->len; i++)
		if (bitset_has(needed, ((struct node *)nodes->pdata[i])->id))
			g_ptr_array_add(trunk, nodes->pdata[i]);
	if (trunk->len < nodes->len)
		try_nodes(search, g_steal_pointer(&trunk));
}

static bool cut_stretches_of(struct search *search, guint length)
{
	bool has_cut = false;

	for (guint end = G_MAXUINT; end && !interrupted;) {
		g_autoptr(GPtrArray) nodes = best_nodes(search);
		guint to = MIN(end, nodes->len);

		end = to - MIN(to, length);
		has_cut |= try_nodes(search, without(nodes, end, to));
	}
	return has_cut;
}

static void cut_stretches(struct search *search)
{
	g_autoptr(GPtrArray) nodes = best_nodes(search);

	for (guint length = nodes->len / 2; length > 1; length /= 2)
		cut_stretches_of(search, length);
	while (cut_stretches_of(search, 1))
		continue;
}

static bool descend(struct search *search)
{
	g_autoptr(GPtrArray) nodes = best_nodes(search);
	const struct block *block;

	for (guint k = 0; k < nodes->len && !interrupted; k++)
		for (uint32_t i = 0; (block = node_block(nodes->pdata[k], i)); i++)
			if (try_nodes(search, nodes_of(block)))
				return true;
	return false;
}

static bool try_alone(struct search *search, const struct node *node)
{
	GPtrArray *alone = g_ptr_array_new();

	if (node && node_is_live(node) && node->op != OP_RETURN)
		g_ptr_array_add(alone, (void *)node);
	return try_nodes(search, alone);
}

/* Fixed sizes make the better report, but a fault may need dynamic ones, or other data. */
static void choose_feeding(struct search *search)
{
	uint64_t count;

	while (search->feeding < FEED_SEEDED &&
	       !fails(search, (struct cut){ NULL, search->feeding }, &count) && !interrupted) {
		search->feeding++;
		g_hash_table_remove_all(search->passed);
	}
}

/* A cut lies within one block, so the nodes of two modules can be parted only once inlined. */
static void inline_calls(struct search *search)
{
	struct history *history = search->reduction->history;
	struct change *change = history->open;
	g_autoptr(Plan) plan = plan_new(&pass_inline_calls);
	uint64_t count;

	if (!plan_run(plan, NULL, history, NULL) || !change->done ||
	    !fails(search, (struct cut){ NULL, search->feeding }, &count))
		journal_seek(search->graph, change->start);
	g_array_set_size(change->rewrites, 0);
	g_array_set_size(change->runs, 0);
	change->done = 0;
}

static void search_all(struct search *search)
{
	const struct node *suspect = search->reduction->suspect;

	if (!try_alone(search, suspect)) {
		choose_feeding(search);
		if (graph_is_torch(search->graph))
			inline_calls(search);
		while (suspect && !try_alone(search, suspect))
			suspect = suspect->block->owner;
	}
	do {
		cut_off(search, true);
		cut_side_branches(search);
		cut_off(search, false);
		cut_stretches(search);
	} while (descend(search));
}

struct cut reduction_search(const struct reduction *reduction)
{
	struct graph *graph = reduction->history->graph;
	g_autoptr(GHashTable) passed = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							     (GDestroyNotify)g_bytes_unref, NULL);
	struct search search = { reduction, graph, FEED_FIXED, .passed = passed };
	uint64_t count;

	search_all(&search);
	if (!search.best && interrupted)
		search.feeding = FEED_DYNAMIC;
	struct cut cut = { search.best, search.feeding, .folds = true };

	/* Paddle wants the sizes and axes that its ops read to come from nodes. */
	cut.folds = cut.nodes && !graph_is_paddle(graph) && search.best_count > cut.nodes->len &&
		    fails(&search, cut, &count);
	return cut;
}
