/*
 * Ranks the boxes. A terminal has rows to spare and few columns, so branches that dot would set
 * side by side can be made to follow each other, in the program's order.
 */
#include "views/drawing/grid/dot.h"
#include "views/drawing/grid/layout.h"

/* What a rank of length costs. */
enum {
	BRANCH_WEIGHT = 1,
	SIZES_WEIGHT = 8,
	DATA_WEIGHT = 16,
	STUB_WEIGHT = 32,
};

static bool is_source(const struct item *item)
{
	return box_is_terminal(item->box) && !item->ports->len;
}

static bool is_sink(const struct item *item)
{
	return box_is_terminal(item->box) && !item->nets->len;
}

static void take_turn(GPtrArray *sequence, int *turns, struct item *item)
{
	if (turns[item->id])
		return;
	g_ptr_array_add(sequence, item);
	turns[item->id] = sequence->len;
}

static bool is_ready(const struct item *item, const int *turns)
{
	for_each_in (struct port, port, item->ports) {
		const struct item *source = port->net->source;

		if (!turns[source->id] && !is_source(source) && source != item)
			return false;
	}
	return true;
}

/* The first box whose producers have had their turn or, in a cycle, simply the first. */
static struct item *next_box(const struct layout *layout, const int *turns)
{
	struct item *first = NULL;

	for_each_in (struct item, item, layout->items) {
		if (turns[item->id] || box_is_terminal(item->box))
			continue;
		if (is_ready(item, turns))
			return item;
		first = first ? first : item;
	}
	return first;
}

/*
 * The boxes from first to last, with terminals next to theirs. `turns` gets their places, from 1.
 */
static GPtrArray *sequence_boxes(const struct layout *layout, int *turns)
{
	GPtrArray *sequence = g_ptr_array_new();

	for (struct item *box; (box = next_box(layout, turns));) {
		for_each_in (struct port, port, box->ports)
			if (is_source(port->net->source))
				take_turn(sequence, turns, port->net->source);
		take_turn(sequence, turns, box);
		for_each_in (struct net, net, box->nets)
			for_each_in (struct port, port, net->ports)
				if (is_sink(port->target))
					take_turn(sequence, turns, port->target);
	}
	for_each_in (struct item, item, layout->items)
		if (is_source(item))
			take_turn(sequence, turns, item);
	for_each_in (struct item, item, layout->items)
		take_turn(sequence, turns, item);
	return sequence;
}

/* A net costs the length of its trunk once, however many branches it has. */
static void add_net(struct dot *dot, const struct net *net, const int *turns)
{
	const struct port *first = net->ports->pdata[0];
	int source = net->source->id, end = net->ports->len > 1 ? dot_add_node(dot) : -1;
	int weight = first->edge->is_sizes ? SIZES_WEIGHT : DATA_WEIGHT;

	if (end >= 0)
		dot_add_edge(dot, source, end, 0, weight);
	for_each_in (struct port, port, net->ports) {
		int target = port->target->id;

		if (turns[target] < turns[source])
			dot_add_edge(dot, target, source, 1, BRANCH_WEIGHT);
		if (turns[target] <= turns[source])
			continue;
		dot_add_edge(dot, source, target, 1,
			     is_sink(port->target) ? STUB_WEIGHT
			     : end < 0             ? weight
						   : BRANCH_WEIGHT);
		if (end >= 0)
			dot_add_edge(dot, target, end, 0, 0);
	}
}

void layout_ranks(struct layout *layout)
{
	g_autofree int *turns = g_new0(int, layout->items->len);
	g_autoptr(GPtrArray) sequence = sequence_boxes(layout, turns);
	struct item **boxes = (struct item **)sequence->pdata;
	struct dot *dot = dot_new(layout->items->len);
	guint abreast = layout->look.abreast;

	for_each_in (struct net, net, layout->nets)
		add_net(dot, net, turns);
	for (guint i = abreast; abreast && i < sequence->len; i++)
		dot_add_edge(dot, boxes[i - abreast]->id, boxes[i]->id, 1, 0);
	g_autofree int *ranks = dot_ranks(dot);

	/* Ranks without a box are left out. */
	g_ptr_array_sort_with_data(sequence, item_by_number, ranks);
	for (guint i = 0; i < sequence->len; i++) {
		layout->n_ranks += !i || ranks[boxes[i]->id] != ranks[boxes[i - 1]->id];
		boxes[i]->rank = layout->n_ranks - 1;
	}
}
