/*
 * Tarjan's algorithm, run along the edges from a node to what it reads, gives each strongly
 * connected component after those it depends on. That is a topological order which leaves a sorted
 * block as it is, and the components of more than one node are the cycles.
 */
#include "ir/graph/build.h"
#include "ir/graph/neighbours.h"

struct frame {
	struct node *node;
	guint first_read; /* its reads that are still to visit lie above this in `reads` */
	guint reached;    /* the earliest place in `open` that it is known to reach */
};

#define PLACED G_MAXUINT

struct sorter {
	const struct block *block;
	GHashTable *places; /* node -> 1 + its place in `open`, or PLACED */
	GArray *frames;
	GPtrArray *reads, *open, *order;
	GHashTable *in_cycles;
};

static void enter(struct sorter *sorter, struct node *node)
{
	struct frame frame = { node, sorter->reads->len, sorter->open->len + 1 };

	g_ptr_array_add(sorter->open, node);
	g_hash_table_insert(sorter->places, node, GUINT_TO_POINTER(sorter->open->len));
	g_array_append_val(sorter->frames, frame);
	node_reads(node, sorter->reads);
	/* They are taken from the end, and the first input should come first. */
	for (guint a = frame.first_read, b = sorter->reads->len; a + 1 < b; a++, b--) {
		gpointer read = sorter->reads->pdata[a];

		sorter->reads->pdata[a] = sorter->reads->pdata[b - 1];
		sorter->reads->pdata[b - 1] = read;
	}
}

static guint place_of(const struct sorter *sorter, const struct node *node)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(sorter->places, node));
}

static void place_component(struct sorter *sorter, guint first)
{
	for (guint i = sorter->open->len; i-- > first;) {
		struct node *node = sorter->open->pdata[i];

		if (sorter->open->len - first > 1)
			g_hash_table_add(sorter->in_cycles, node);
		g_ptr_array_add(sorter->order, node);
		g_hash_table_insert(sorter->places, node, GUINT_TO_POINTER(PLACED));
	}
	g_ptr_array_set_size(sorter->open, first);
}

static void advance(struct sorter *sorter)
{
	struct frame *top = &g_array_index(sorter->frames, struct frame, sorter->frames->len - 1);

	if (sorter->reads->len == top->first_read) {
		if (top->reached == place_of(sorter, top->node))
			place_component(sorter, top->reached - 1);
		else
			top[-1].reached = MIN(top[-1].reached, top->reached);
		g_array_set_size(sorter->frames, sorter->frames->len - 1);
		return;
	}
	const struct value *read = g_ptr_array_steal_index(sorter->reads, sorter->reads->len - 1);

	if (!read->producer || read->block != sorter->block)
		return;
	guint place = place_of(sorter, read->producer);

	if (read->producer == top->node)
		g_hash_table_add(sorter->in_cycles, top->node);
	if (place)
		top->reached = MIN(top->reached, place);
	else
		enter(sorter, read->producer);
}

GPtrArray *block_order(const struct block *block, GHashTable *in_cycles)
{
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	struct sorter sorter = { block, places, frames, reads, open, g_ptr_array_new(), in_cycles };

	for_each_node (node, block) {
		if (!place_of(&sorter, node))
			enter(&sorter, node);
		while (frames->len)
			advance(&sorter);
	}
	return sorter.order;
}

void block_sort(struct block *block)
{
	g_autoptr(GHashTable) in_cycles = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) order = block_order(block, in_cycles);

	block->first = block->last = NULL;
	for (guint i = 0; i < order->len; i++) {
		struct node *node = order->pdata[i];

		node->in_cycle = g_hash_table_contains(in_cycles, node);
		block_link_node(block, node, NULL);
	}
}
