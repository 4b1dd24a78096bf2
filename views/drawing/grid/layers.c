/*
 * Makes the items and orders each rank. dot would give every long edge a lane of its own, so it is
 * given the ranked boxes with one lane for each value.
 */
#include "views/drawing/grid/dot.h"
#include "views/drawing/grid/layout.h"

static GPtrArray *new_array(struct layout *layout)
{
	GPtrArray *array = g_ptr_array_new();

	g_ptr_array_add(layout->arrays, array);
	return array;
}

static struct item *add_item(struct layout *layout, enum item_kind kind, struct frame *frame)
{
	struct item *item = arena_new(&layout->arena, struct item, 1);

	*item = (struct item){ kind, layout->items->len, .frame = frame, .rect.width = 1,
			       .reach = 1 };
	g_ptr_array_add(layout->items, item);
	return item;
}

static struct frame *frame_of(const struct layout *layout, const struct cluster *cluster)
{
	return cluster ? &layout->frames[cluster->index] : NULL;
}

static void add_boxes(struct layout *layout)
{
	for_each_in (const struct box, box, layout->picture->boxes) {
		struct item *item = add_item(layout, ITEM_BOX, frame_of(layout, box->cluster));

		item->box = box;
		item->face = box_face(&layout->arena, box, layout->look);
		item->nets = new_array(layout);
		item->ports = new_array(layout);
	}
}

static struct net *net_for(struct layout *layout, const struct edge *edge)
{
	struct item *source = layout->items->pdata[edge->from->index];

	for_each_in (struct net, net, source->nets) {
		const struct edge *other = ((struct port *)net->ports->pdata[0])->edge;

		if (edge->n_values == 1 && other->n_values == 1 &&
		    edge->values[0] == other->values[0])
			return net;
	}
	struct net *net = arena_new(&layout->arena, struct net, 1);

	*net = (struct net){ source, new_array(layout) };
	g_ptr_array_add(source->nets, net);
	g_ptr_array_add(layout->nets, net);
	return net;
}

static void add_nets(struct layout *layout)
{
	struct port *port = layout->ports;

	for_each_in (const struct edge, edge, layout->picture->edges) {
		*port = (struct port){ edge, net_for(layout, edge),
				       layout->items->pdata[edge->to->index] };
		if (box_is_outlined(edge->to, layout->look.detail))
			port->slot = text_face(&layout->arena, edge->slot_text, INK_NAME,
					       layout->look.unicode);
		if (!port->net->label.height)
			port->net->label = edge_face(&layout->arena, edge, layout->look);
		g_ptr_array_add(port->net->ports, port);
		g_ptr_array_add(port->target->ports, port);
		port++;
	}
}

static void measure_frames(struct layout *layout)
{
	const GPtrArray *clusters = layout->picture->clusters;

	for_each_in (const struct cluster, cluster, clusters)
		*frame_of(layout, cluster) = (struct frame){
			frame_of(layout, cluster->parent),
			.title = text_face(&layout->arena, cluster->title, INK_CLUSTER,
					   layout->look.unicode),
			.top = layout->n_ranks,
		};
	for_each_in (struct item, item, layout->items) {
		for (struct frame *frame = item->frame; frame; frame = frame->parent) {
			frame->top = MIN(frame->top, item->rank);
			frame->bottom = MAX(frame->bottom, item->rank);
		}
	}
	for (guint i = clusters->len; i-- > 0;) {
		struct frame *frame = &layout->frames[i], *parent = frame->parent;

		if (parent && parent->top == frame->top)
			parent->opens_within = MAX(parent->opens_within, frame->opens_within + 1);
		if (parent && parent->bottom == frame->bottom)
			parent->closes_within =
				MAX(parent->closes_within, frame->closes_within + 1);
	}
}

static bool is_within(const struct frame *frame, const struct frame *outer)
{
	while (frame && frame != outer)
		frame = frame->parent;
	return frame == outer;
}

static bool spans(const struct frame *frame, int rank)
{
	return rank >= frame->top && rank <= frame->bottom;
}

/* The innermost frame that holds all the items and has this rank; may be NULL. */
static struct frame *frame_around(const GPtrArray *items, int rank)
{
	struct frame *frame = items->len ? ((struct item *)items->pdata[0])->frame : NULL;

	for_each_in (struct item, item, items)
		while (frame && !(spans(frame, rank) && is_within(item->frame, frame)))
			frame = frame->parent;
	return frame;
}

/* A lane stands in the frame of all that it still leads to; in a list, of all that it joins. */
static struct frame *lane_frame(const struct layout *layout, const struct net *net, int rank)
{
	g_autoptr(GPtrArray) targets = g_ptr_array_new();

	if (layout_is_list(layout))
		g_ptr_array_add(targets, net->source);
	for_each_in (struct port, port, net->ports)
		if (layout_is_list(layout) ||
		    (rank > net->source->rank ? port->target->rank >= rank
					      : port->target->rank <= rank))
			g_ptr_array_add(targets, port->target);
	return frame_around(targets, rank);
}

/* A terminal joins the frame of its nearest neighbour, or one around it that has its rank. */
static void adopt_terminal(struct item *item)
{
	const struct item *nearest = NULL;

	for_each_in (struct port, port, item->ports)
		if (!nearest || port->net->source->rank > nearest->rank)
			nearest = port->net->source;
	for_each_in (struct net, net, item->nets)
		for_each_in (struct port, port, net->ports)
			if (!nearest || port->target->rank < nearest->rank)
				nearest = port->target;
	item->frame = nearest ? nearest->frame : NULL;
	while (item->frame && !spans(item->frame, item->rank))
		item->frame = item->frame->parent;
}

/* Of a box's two inputs, the one from further up gets a lane beside it, to enter from the side. In
 * a list all do, so that no new lane takes a column in which one ends. */
static bool wants_side(const struct layout *layout, const struct port *port)
{
	const GPtrArray *ports = port->target->ports;

	if (port->target->rank <= port->net->source->rank + 1)
		return false;
	if (ports->len != 2 || layout_is_list(layout))
		return layout_is_list(layout);
	const struct port *other = ports->pdata[ports->pdata[0] == port];
	int lead = other->net->source->rank - port->net->source->rank;

	return lead ? lead > 0 : port < other;
}

static void add_lanes(struct layout *layout, struct net *net)
{
	net->bottom = net->source->rank;
	net->top = net->bottom + 1;
	for_each_in (struct port, port, net->ports) {
		net->top = MIN(net->top, port->target->rank);
		net->bottom = MAX(net->bottom, port->target->rank - !wants_side(layout, port));
	}
	net->lanes = arena_new(&layout->arena, struct item *, net->bottom - net->top + 1);
	net->runs = arena_new(&layout->arena, struct run, net->bottom - net->top + 2);
	for (int rank = net->top; rank <= net->bottom; rank++) {
		net->lanes[rank - net->top] =
			add_item(layout, ITEM_LANE, lane_frame(layout, net, rank));
		net_lane(net, rank)->net = net;
		net_lane(net, rank)->rank = rank;
	}
}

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
	/* A second edge makes a crossing cost more. Lanes then stay put, and their branches cross.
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

static void tie_in_old_order(const struct layout *layout, struct dot *dot, const int *columns)
{
	for (int rank = 0; rank < layout->n_ranks; rank++) {
		g_autoptr(GPtrArray) old = g_ptr_array_new();

		for_each_in (struct item, item, layout->ranks[rank].items)
			if (item->box && columns[item->id] >= 0)
				g_ptr_array_add(old, item);
		g_ptr_array_sort_with_data(old, item_by_number, (void *)columns);
		for (guint i = 1; i < old->len; i++)
			tie(layout, dot, old->pdata[i - 1], old->pdata[i]);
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
	if (columns)
		tie_in_old_order(layout, dot, columns);
	g_autofree int *orders = dot_orders(dot);

	for_each_in (struct item, item, layout->items)
		places[item->id] = orders[node_number(layout, item)];
	for (int rank = 0; rank < layout->n_ranks; rank++)
		g_ptr_array_sort_with_data(layout->ranks[rank].items, item_by_number, places);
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
		layout->ranks[rank].items = new_array(layout);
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
		if (is_within(item->frame, frame)) {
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

		if (frame->parent != outer || !spans(frame, rank))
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
		layout->frames[i].left = add_item(layout, ITEM_LEFT, &layout->frames[i]);
		layout->frames[i].right = add_item(layout, ITEM_RIGHT, &layout->frames[i]);
	}
	for (int rank = 0; n_frames && rank < layout->n_ranks; rank++) {
		GPtrArray *row = new_array(layout);

		gather(layout, rank, NULL, row);
		layout->ranks[rank].items = row;
		number_places(row);
	}
}

void layout_layers(struct layout *layout)
{
	const struct picture *picture = layout->picture;

	layout->items = new_array(layout);
	layout->nets = new_array(layout);
	layout->ports = arena_new(&layout->arena, struct port, picture->edges->len);
	layout->frames = arena_new(&layout->arena, struct frame, picture->clusters->len);
	add_boxes(layout);
	add_nets(layout);
	layout_ranks(layout);
	measure_frames(layout);
	for_each_in (struct item, item, layout->items)
		if (box_is_terminal(item->box) && !item->frame)
			adopt_terminal(item);
	for_each_in (struct net, net, layout->nets)
		add_lanes(layout, net);
}

int layout_least_width(const struct layout *layout)
{
	g_autofree int *widths = g_new0(int, layout->n_ranks);
	int least = 0;

	for_each_in (struct item, item, layout->items) {
		widths[item->rank] += item->face.width + 2;
		least = MAX(least, widths[item->rank] - 1);
	}
	return least;
}

void layout_order(struct layout *layout, const int *columns)
{
	order_ranks(layout, columns);
	gather_frames(layout);
}
