/*
 * Grows from the centre along edges, always by the node that is nearest in the program. Counting
 * edges alone would race down a chain of skip connections and leave holes, where this gives whole
 * layers and few stubs.
 */
#include "views/drawing/scenes/near.h"

#include "ir/graph/neighbours.h"
#include "views/drawing/outline.h"

enum {
	WINDOW = 400,  /* nodes each way whose distance is counted; the others are all as far */
	MAX_FAN = 6,   /* users of one value, and producers for one node */
	MAX_SEEN = 64, /* of those, among which the choice is made */
};

struct candidate {
	const struct node *node;
	const void *fan; /* the value or node whose neighbour it is */
	int hops, cost;
};

struct search {
	const struct marking *marking;
	const struct block *block;
	const struct outline *empty; /* to ask what would be tucked in */
	GHashTable *distances;       /* by node, from 1 */
	GHashTable *seen;            /* nodes that are taken, and values whose users are offered */
	GArray *frontier;
};

static int number_of(GHashTable *table, const void *key)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(table, key));
}

/* A detached node still knows the node that came after it. */
static void measure_window(struct search *search, const struct node *centre)
{
	for (int i = 0; centre && !centre->attached && i < WINDOW; i++)
		centre = centre->next;
	for (int is_forward = 0; is_forward < 2; is_forward++) {
		const struct node *node = centre;

		for (int i = 0, distance = 1; node && i < WINDOW; i++) {
			g_hash_table_insert(search->distances, (void *)node,
					    GINT_TO_POINTER(distance));
			distance += !outline_tucked(search->empty, node_output(node, 0), NULL);
			node = is_forward ? node->next : node->prev;
		}
	}
}

/* `offered` counts those of the fan. */
static void offer(struct search *search, const struct candidate *from, const struct node *node,
		  const void *fan, int *offered)
{
	if (!node || node->block != search->block || node->op == OP_RETURN)
		return;
	int distance = number_of(search->distances, node);
	struct candidate candidate = { node, fan, from->hops + 1 };

	if ((!distance && ++*offered > MAX_SEEN) || g_hash_table_contains(search->seen, node))
		return;
	candidate.cost =
		!node->attached ? from->cost : (distance ? distance : WINDOW) + candidate.hops;
	g_array_append_val(search->frontier, candidate);
}

static void offer_users(struct search *search, const struct candidate *from,
			const struct value *value)
{
	const GPtrArray *removed = g_hash_table_lookup(search->marking->removed, value);
	int offered = 0;

	if (!g_hash_table_add(search->seen, (void *)value))
		return;
	for (guint i = 0; removed && i < removed->len; i++)
		offer(search, from, removed->pdata[i], removed, &offered);
	for_each_use (use, value)
		offer(search, from, node_within(use->node, search->block), value, &offered);
}

static void offer_neighbours(struct search *search, const struct candidate *from)
{
	const struct node *node = from->node;
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	int offered = 0;

	node_reads(node, reads);
	for (guint i = 0; i < reads->len; i++) {
		const struct value *value = reads->pdata[i];
		const struct node *producer = value->producer;
		bool is_tucked = outline_tucked(search->empty, value, node);

		if (!is_tucked || (producer && search->marking->marks[producer->id]))
			offer(search, from, producer, node, &offered);
		if (!is_tucked && i < MAX_SEEN)
			offer_users(search, from, value);
	}
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!node->out[i])
			continue;
		/* Another node may have taken over the results of a removed one. */
		offer(search, from, node->out[i]->producer, node, &offered);
		if (i < MAX_SEEN)
			offer_users(search, from, node->out[i]);
	}
}

static struct candidate take_cheapest(GArray *frontier)
{
	guint best = 0;

	for (guint i = 1; i < frontier->len; i++)
		if (g_array_index(frontier, struct candidate, i).cost <
		    g_array_index(frontier, struct candidate, best).cost)
			best = i;
	struct candidate candidate = g_array_index(frontier, struct candidate, best);

	g_array_remove_index(frontier, best);
	return candidate;
}

GPtrArray *nodes_near(const struct node *centre, const struct marking *marking, guint limit)
{
	GPtrArray *nodes = g_ptr_array_new();
	g_autoptr(Outline) empty = outline_of_nodes(nodes, NULL, NULL);
	g_autoptr(GHashTable) distances = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) fans = g_hash_table_new(NULL, NULL); /* -> how many are taken */
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) frontier = g_array_new(false, false, sizeof(struct candidate));
	struct search search = { marking, centre->block, empty, distances, seen, frontier };

	measure_window(&search, centre);
	g_array_append_val(frontier, (struct candidate){ centre });
	while (frontier->len && nodes->len < limit) {
		struct candidate next = take_cheapest(frontier);
		int taken = number_of(fans, next.fan);

		if (taken >= MAX_FAN || !g_hash_table_add(seen, (void *)next.node))
			continue;
		g_hash_table_insert(fans, (void *)next.fan, GINT_TO_POINTER(taken + 1));
		g_ptr_array_add(nodes, (void *)next.node);
		offer_neighbours(&search, &next);
	}
	return nodes;
}
