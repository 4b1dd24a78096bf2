/* Orders each rank from left to right, with few crossings and with each frame in one piece. */
#include "views/drawing/grid/dot.h"
#include "views/drawing/grid/layout.h"

/*
 * dot starts from the order of the nodes' numbers. Lanes come first, since on the left of a box
 * they need not make way for its labels.
 */
static int node_number(const struct layout *layout, const struct item *item)
{
	int n_boxes = layout->picture->boxes->len;

	return item->box ? (int)layout->items->len - n_boxes + item->id : item->id - n_boxes;
}

static void tie(const struct layout *layout, struct dot *dot, const struct item *tail,
		const struct item *head)
{
	/*
	 * A second edge makes a crossing cost more. Lanes then stay put, and their branches cross.
	 */
	for (int i = 0; i <= (tail->kind == head->kind && tail->rank != head->rank); i++)
		dot_add_edge(dot, node_number(layout, tail), node_number(layout, head),
			     head->rank - tail->rank, 1);
}

static void tie_net(const struct layout *layout, struct dot *dot, const struct net *net)
{
	const struct item *source = net->source;

	if (net_lane(net, source->rank))
		tie(layout, dot, net_lane(net, source->rank), source);
	for (int rank = net->top; rank <= net->bottom; rank++) {
		const struct item *above =
			rank == source->rank + 1 ? source : net_lane(net, rank - 1);

		if (above)
			tie(layout, dot, above, net_lane(net, rank));
	}
	for_each_in (struct port, port, net->ports)
		tie(layout, dot, port_feeder(port), port->target);
}

/* The boxes of a rank that were drawn before, in the order that they had. Free the array. */
static GPtrArray *old_boxes(const struct rank *rank, const int *columns)
{
	GPtrArray *old = g_ptr_array_new();

	for_each_in (struct item, item, rank->items)
		if (columns && item->box && columns[item->id] >= 0)
			g_ptr_array_add(old, item);
	g_ptr_array_sort_with_data(old, item_by_number, (void *)columns);
	return old;
}

static void tie_old_boxes(const struct layout *layout, struct dot *dot, const int *columns)
{
	for (int rank = 0; rank < layout->n_ranks; rank++) {
		g_autoptr(GPtrArray) old = old_boxes(&layout->ranks[rank], columns);

		for (guint i = 1; i < old->len; i++)
			tie(layout, dot, old->pdata[i - 1], old->pdata[i]);
	}
}

/* dot takes those ties only as a wish. */
static void restore_old_order(const struct rank *rank, const int *columns)
{
	g_autoptr(GPtrArray) old = old_boxes(rank, columns);

	for (guint i = 0, next = 0; next < old->len; i++) {
		const struct item *item = rank->items->pdata[i];

		if (item->box && columns[item->id] >= 0)
			rank->items->pdata[i] = old->pdata[next++];
	}
}

static void number_places(const GPtrArray *items)
{
	for (guint i = 0; i < items->len; i++)
		((struct item *)items->pdata[i])->place = i;
}

static void order_by_dot(struct layout *layout, const int *columns)
{
	struct dot *dot = dot_new(layout->items->len);
	g_autofree int *places = g_new(int, layout->items->len);

	for_each_in (struct net, net, layout->nets)
		tie_net(layout, dot, net);
	tie_old_boxes(layout, dot, columns);
	g_autofree int *orders = dot_orders(dot);

	for_each_in (struct item, item, layout->items)
		places[item->id] = orders[node_number(layout, item)];
	for (int rank = 0; rank < layout->n_ranks; rank++) {
		g_ptr_array_sort_with_data(layout->ranks[rank].items, item_by_number, places);
		restore_old_order(&layout->ranks[rank], columns);
	}
}

/* Long lanes go around short ones. */
static int by_length(const void *a, const void *b)
{
	const struct net *first = (*(struct item *const *)a)->net;
	const struct net *second = (*(struct item *const *)b)->net;

	if (!first || !second)
		return !first - !second;
	return (second->bottom - second->top) - (first->bottom - first->top);
}

static void order_ranks(struct layout *layout, const int *columns)
{
	layout->ranks = arena_new(&layout->arena, struct rank, layout->n_ranks);
	for (int rank = 0; rank < layout->n_ranks; rank++)
		layout->ranks[rank].items = layout_new_array(layout);
	for_each_in (struct item, item, layout->items)
		g_ptr_array_add(layout->ranks[item->rank].items, item);
	if (!layout_is_list(layout))
		order_by_dot(layout, columns);
	for (int rank = 0; rank < layout->n_ranks; rank++) {
		if (layout_is_list(layout))
			g_ptr_array_sort(layout->ranks[rank].items, by_length);
		number_places(layout->ranks[rank].items);
	}
}

/* An item or a whole frame, among those that stand directly in one frame. */
struct member {
	struct item *item; /* NULL for a frame */
	double place;
};

static int by_place(const void *a, const void *b)
{
	const struct member *first = a, *second = b;

	return (first->place > second->place) - (first->place < second->place);
}

static int by_middle(const void *a, const void *b)
{
	const struct frame *first = *(struct frame *const *)a, *second = *(struct frame *const *)b;

	return (first->middle > second->middle) - (first->middle < second->middle);
}

static double share(const struct layout *layout, const struct item *item)
{
	return (item->place + 0.5) / layout->ranks[item->rank].items->len;
}

/* The mean place of those of the items that are within the frame. */
static double mean_share(const struct layout *layout, const GPtrArray *items,
			 const struct frame *frame)
{
	double sum = 0;
	int count = 0;

	for_each_in (struct item, item, items) {
		if (frame_is_within(item->frame, frame)) {
			sum += share(layout, item);
			count++;
		}
	}
	return count ? sum / count : frame->middle;
}

/* Frames side by side have the same order in every rank, or else they could not be rectangles. */
static void gather(const struct layout *layout, int rank, const struct frame *outer, GPtrArray *row)
{
	const GPtrArray *items = layout->ranks[rank].items;
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct member));
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	guint next = 0;

	for_each_in (struct item, item, items)
		if (item->frame == outer)
			g_array_append_vals(members, &(struct member){ item, share(layout, item) },
					    1);
	for (guint i = 0; i < layout->picture->clusters->len; i++) {
		struct frame *frame = &layout->frames[i];

		if (frame->parent != outer || !frame_spans(frame, rank))
			continue;
		g_array_append_vals(
			members,
			&(struct member){ NULL, layout_is_list(layout)
							? 1
							: mean_share(layout, items, frame) },
			1);
		g_ptr_array_add(frames, frame);
	}
	g_array_sort(members, by_place);
	g_ptr_array_sort(frames, by_middle);
	for (guint i = 0; i < members->len; i++) {
		struct item *item = g_array_index(members, struct member, i).item;
		const struct frame *frame = item ? NULL : frames->pdata[next++];

		g_ptr_array_add(row, frame ? frame->left : item);
		if (frame) {
			gather(layout, rank, frame, row);
			g_ptr_array_add(row, frame->right);
		}
	}
}

static void gather_frames(struct layout *layout)
{
	guint n_frames = layout->picture->clusters->len;

	for (guint i = 0; i < n_frames; i++)
		layout->frames[i].middle = mean_share(layout, layout->items, &layout->frames[i]);
	for (guint i = 0; i < n_frames; i++) {
		layout->frames[i].left = layout_add_item(layout, ITEM_LEFT, &layout->frames[i]);
		layout->frames[i].right = layout_add_item(layout, ITEM_RIGHT, &layout->frames[i]);
	}
	for (int rank = 0; n_frames && rank < layout->n_ranks; rank++) {
		GPtrArray *row = layout_new_array(layout);

		gather(layout, rank, NULL, row);
		layout->ranks[rank].items = row;
		number_places(row);
	}
}

void layout_order(struct layout *layout, const int *columns)
{
	order_ranks(layout, columns);
	gather_frames(layout);
}
