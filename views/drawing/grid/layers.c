/*
 * Makes the items. dot would give every long edge a lane of its own; here a value has one lane,
 * from which its edges branch off.
 */
#include "views/drawing/grid/layout.h"

GPtrArray *layout_new_array(struct layout *layout)
{
	GPtrArray *array = g_ptr_array_new();

	g_ptr_array_add(layout->arrays, array);
	return array;
}

struct item *layout_add_item(struct layout *layout, enum item_kind kind, struct frame *frame)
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
		struct item *item =
			layout_add_item(layout, ITEM_BOX, frame_of(layout, box->cluster));

		item->box = box;
		item->face = box_face(&layout->arena, box, layout->look);
		item->nets = layout_new_array(layout);
		item->ports = layout_new_array(layout);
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

	*net = (struct net){ source, layout_new_array(layout) };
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

/* The innermost frame that holds all the items and has this rank; may be NULL. */
static struct frame *frame_around(const GPtrArray *items, int rank)
{
	struct frame *frame = items->len ? ((struct item *)items->pdata[0])->frame : NULL;

	for_each_in (struct item, item, items)
		while (frame && !(frame_spans(frame, rank) && frame_is_within(item->frame, frame)))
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
	while (item->frame && !frame_spans(item->frame, item->rank))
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
			layout_add_item(layout, ITEM_LANE, lane_frame(layout, net, rank));
		net_lane(net, rank)->net = net;
		net_lane(net, rank)->rank = rank;
	}
}

void layout_layers(struct layout *layout)
{
	const struct picture *picture = layout->picture;

	layout->items = layout_new_array(layout);
	layout->nets = layout_new_array(layout);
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
		int width = item->face.width + 2;

		if (item->box)
			for_each_in (struct net, net, item->nets)
				width = MAX(width, PIN_INSET + net->label.width);
		widths[item->rank] += width;
		least = MAX(least, widths[item->rank] - 1);
	}
	return least;
}
