#include "ir/graph/walk.h"

#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"

struct walker {
	void (*neighbours)(const struct node *node, GPtrArray *nodes);
	struct bitset *seen;
	GPtrArray *visited, *next;
};

static void add_unseen(struct bitset *seen, const GPtrArray *from, GPtrArray *to)
{
	for (guint i = 0; i < from->len; i++)
		if (bitset_add(seen, ((struct node *)from->pdata[i])->id))
			g_ptr_array_add(to, from->pdata[i]);
}

static void breadth_first(struct walker *walker, const GPtrArray *starts)
{
	guint head = walker->visited->len;

	add_unseen(walker->seen, starts, walker->visited);
	for (; head < walker->visited->len && !interrupted; head++) {
		walker->neighbours(walker->visited->pdata[head], walker->next);
		add_unseen(walker->seen, walker->next, walker->visited);
	}
}

static void push_reversed(GPtrArray *stack, const GPtrArray *nodes)
{
	for (guint i = nodes->len; i-- > 0;)
		g_ptr_array_add(stack, nodes->pdata[i]);
}

/* On the stack, a NULL says that the node below it has had all its neighbours visited. */
static void depth_first(struct walker *walker, const GPtrArray *starts, bool postorder)
{
	g_autoptr(GPtrArray) stack = g_ptr_array_new();

	push_reversed(stack, starts);
	while (stack->len && !interrupted) {
		struct node *node = g_ptr_array_steal_index(stack, stack->len - 1);

		if (!node) {
			g_ptr_array_add(walker->visited,
					g_ptr_array_steal_index(stack, stack->len - 1));
		} else if (bitset_add(walker->seen, node->id)) {
			g_ptr_array_add(postorder ? stack : walker->visited, node);
			if (postorder)
				g_ptr_array_add(stack, NULL);
			walker->neighbours(node, walker->next);
			push_reversed(stack, walker->next);
		}
	}
}

/* A node's result depends on its blocks, so they come first. */
static void list_in_order(const struct block *block, const struct bitset *wanted, GPtrArray *nodes)
{
	for_each_node (node, block) {
		const struct block *nested;

		for (uint32_t i = 0; (nested = node_block(node, i)); i++)
			list_in_order(nested, wanted, nodes);
		if (bitset_has(wanted, node->id))
			g_ptr_array_add(nodes, node);
	}
}

static GPtrArray *selected_starts(const struct selection *from, bool with_users)
{
	GPtrArray *starts = selection_nodes(from);

	for_each_bit (id, from->values) {
		const struct value *value = graph_value(from->graph, id);

		if (!value->producer && with_users) {
			g_autoptr(GPtrArray) users = g_ptr_array_new();

			value_users(value, users);
			g_ptr_array_extend(starts, users, NULL, NULL);
		}
	}
	return starts;
}

/* The nodes that nothing leads to, and those of cycles, which may have no way in. */
static GPtrArray *ends(const struct graph *graph, bool backwards)
{
	g_autoptr(GPtrArray) behind = g_ptr_array_new();
	GPtrArray *starts = g_ptr_array_new();

	for_each_node (node, graph->main) {
		(backwards ? node_successors : node_predecessors)(node, behind);
		if (!behind->len || node->in_cycle)
			g_ptr_array_add(starts, node);
	}
	return starts;
}

GPtrArray *walk(const struct graph *graph, const struct selection *from, enum walk_order order,
		bool backwards)
{
	g_autoptr(GPtrArray) starts =
		from ? selected_starts(from, !backwards) : ends(graph, backwards);
	g_autoptr(Bitset) seen = bitset_new(graph->nodes->len);
	g_autoptr(GPtrArray) next = g_ptr_array_new();
	struct walker walker = { backwards ? node_predecessors : node_successors, seen,
				 g_ptr_array_new(), next };

	if (order == WALK_PREORDER || order == WALK_POSTORDER)
		depth_first(&walker, starts, order == WALK_POSTORDER);
	else
		breadth_first(&walker, starts);
	if (order == WALK_TOPOLOGICAL) {
		g_ptr_array_set_size(walker.visited, 0);
		g_ptr_array_set_size(next, 0);
		list_in_order(graph->main, seen, backwards ? next : walker.visited);
		if (backwards)
			push_reversed(walker.visited, next);
	}
	return walker.visited;
}

void selection_widen(struct selection *selection, uint64_t radius)
{
	g_autoptr(GPtrArray) reached = selection_nodes(selection);
	g_autoptr(GPtrArray) next = selected_starts(selection, true);
	guint head = 0;

	for (uint64_t step = 0; step < radius && (!step || head < reached->len); step++) {
		guint ring_end = reached->len;

		/* The users of a value that no node produces are one step from it. */
		if (!step)
			add_unseen(selection->nodes, next, reached);
		for (; head < ring_end; head++) {
			node_predecessors(reached->pdata[head], next);
			add_unseen(selection->nodes, next, reached);
			node_successors(reached->pdata[head], next);
			add_unseen(selection->nodes, next, reached);
		}
	}
	selection->is_of_values = false;
	for (guint i = 0; i < reached->len; i++)
		selection_add_node(selection, reached->pdata[i]);
}
