/*
 * Gives every item its column. dot finds coordinates by ranking a second graph, whose edges keep
 * neighbours apart and pull lines straight. Here that graph is built in whole cells, with labels on
 * one side of their lines only, and dot ranks it.
 */
#include "views/drawing/grid/dot.h"
#include "views/drawing/grid/layout.h"

enum {
	STEP = 2,     /* columns to one of dot's ranks */
	SIDE_GAP = 3, /* between a lane and a box, for an arrow */
	BOX_GAP = 2,
};

/* What a bend costs, against 1 for each item's distance from the left. */
enum {
	FRAME_PULL = 4,
	FORK_PULL = 16, /* between a lane and a box */
	SIZES_PULL = 32,
	ALONE_PULL = 64, /* between boxes that have their ranks to themselves */
	DATA_PULL = 128,
	LANE_PULL = 256,
	LIST_PULL = 4096,
};

static int round_up(int columns)
{
	return (columns + STEP - 1) / STEP * STEP;
}

/* Twice the middle of where the net goes in the rank below its source. */
static int net_place(const struct net *net)
{
	const struct item *lane = net_lane(net, net->source->rank + 1);
	int least = lane ? lane->place : G_MAXINT, most = lane ? lane->place : -1;

	for_each_in (struct port, port, net->ports) {
		if (port_feeder(port) == net->source) {
			least = MIN(least, port->target->place);
			most = MAX(most, port->target->place);
		}
	}
	return most < 0 ? -1 : least + most;
}

static int by_destination(const void *a, const void *b)
{
	return net_place(*(struct net *const *)a) - net_place(*(struct net *const *)b);
}

static int feeder_offset(const struct port *port)
{
	return port_feeder(port)->box ? port->net->offset : 0;
}

static int feeder_x(const struct port *port)
{
	return port_feeder(port)->rect.x + feeder_offset(port);
}

static int by_origin(const void *a, const void *b)
{
	const struct port *first = *(struct port *const *)a, *second = *(struct port *const *)b;
	int places = port_feeder(first)->place - port_feeder(second)->place;

	return places ? places : feeder_offset(first) - feeder_offset(second);
}

static int by_column(const void *a, const void *b)
{
	return feeder_x(*(struct port *const *)a) - feeder_x(*(struct port *const *)b);
}

static int port_width(const struct port *port)
{
	return round_up(MAX(port->slot.width, 1) + 1);
}

static void spread_nets(struct item *item, enum detail detail)
{
	bool is_outlined = box_is_outlined(item->box, detail);
	int offset = PIN_INSET;

	g_ptr_array_sort(item->nets, by_destination);
	for_each_in (struct net, net, item->nets) {
		net->offset = offset;
		offset += STEP;
	}
	item->rect.width = MAX(item->face.width + (is_outlined ? 4 : 2), offset + 1);
	item->rect.height = item->face.height + (is_outlined ? 2 : 0);
	for_each_in (struct net, net, item->nets)
		item->reach = MAX(item->reach, net_label_x(net) + net->label.width);
}

static void spread_ports(struct item *item)
{
	int offset = PIN_INSET;

	g_ptr_array_sort(item->ports, by_origin);
	for_each_in (struct port, port, item->ports) {
		port->offset = offset;
		offset += port_width(port);
	}
	item->rect.width = MAX(item->rect.width, offset + 1);
	item->reach = MAX(item->reach, item->rect.width);
}

static void keep_apart(struct dot *dot, const struct item *left, const struct item *right)
{
	int columns = left->reach + 1;

	if (left->box && right->box)
		columns = left->reach + BOX_GAP;
	else if (left->box && right->kind == ITEM_LANE)
		columns = MAX(columns, left->rect.width + SIDE_GAP);
	else if (left->kind == ITEM_LANE && right->box)
		columns = left->reach + SIDE_GAP;
	dot_add_edge(dot, left->unknown, right->unknown, round_up(columns) / STEP, 0);
}

/* Costs `weight` for each step between two points, which lie at these offsets in their items. */
static void pull(struct dot *dot, const struct item *a, int a_offset, const struct item *b,
		 int b_offset, int weight)
{
	if (a->unknown == b->unknown)
		return;
	int between = dot_add_node(dot), lead = (b_offset - a_offset) / STEP;

	dot_add_edge(dot, between, a->unknown, MAX(lead, 0), weight);
	dot_add_edge(dot, between, b->unknown, MAX(-lead, 0), weight);
}

static void pull_net(struct dot *dot, const struct net *net)
{
	int home = net->source->rank;

	for (int rank = net->top; rank <= net->bottom; rank++) {
		if (rank == home || rank == home + 1)
			pull(dot, net->source, net->offset, net_lane(net, rank), 0,
			     net->ports->len > 1 ? FORK_PULL : SIZES_PULL);
		if (rank > net->top && rank != home + 1)
			pull(dot, net_lane(net, rank - 1), 0, net_lane(net, rank), 0, LANE_PULL);
	}
	for_each_in (struct port, port, net->ports) {
		const struct item *feeder = port_feeder(port);
		int weight = port->edge->is_sizes ? SIZES_PULL : DATA_PULL;

		/* Where another line may take the side, this one keeps the boxes in line. */
		pull(dot, feeder, feeder_offset(port), port->target,
		     feeder->box && port->target->ports->len == 2 ? PIN_INSET : port->offset,
		     feeder->box ? weight : FORK_PULL);
	}
}

/* The title goes after the last line that comes in from above. */
static void leave_room_for_title(const struct layout *layout, struct dot *dot,
				 const struct frame *frame)
{
	const GPtrArray *items = layout->ranks[frame->top].items;
	const struct item *last = frame->left;
	guint place = 0;

	g_ptr_array_find((GPtrArray *)items, frame->left, &place);
	for (; items->pdata[place] != frame->right; place++)
		if (((struct item *)items->pdata[place])->kind <= ITEM_LANE)
			last = items->pdata[place];
	int offset = last->box ? PIN_INSET * MAX(last->ports->len, 1) : 0;

	dot_add_edge(dot, last->unknown, frame->right->unknown,
		     round_up(offset + frame->title.width + 6) / STEP, 0);
	dot_add_edge(dot, frame->left->unknown, frame->right->unknown, 1, FRAME_PULL);
}

/* NULL if the rank has several. */
static const struct item *only_box(const struct rank *rank)
{
	const struct item *only = NULL;

	for_each_in (struct item, item, rank->items) {
		if (item->box && only)
			return NULL;
		only = item->box ? item : only;
	}
	return only;
}

static void solve(struct layout *layout)
{
	struct dot *dot = dot_new(0);
	int margin = dot_add_node(dot), least = G_MAXINT;

	for_each_in (struct item, item, layout->items) {
		if (layout_is_list(layout) && item->net && item != item->net->lanes[0]) {
			item->unknown = item->net->lanes[0]->unknown;
			continue;
		}
		item->unknown = dot_add_node(dot);
		dot_add_edge(dot, margin, item->unknown, 0, 1);
	}
	for (int rank = 0; rank < layout->n_ranks; rank++) {
		const GPtrArray *items = layout->ranks[rank].items;

		for (guint i = 1; i < items->len; i++)
			keep_apart(dot, items->pdata[i - 1], items->pdata[i]);
	}
	for_each_in (struct net, net, layout->nets)
		pull_net(dot, net);
	for (int rank = 1; rank < layout->n_ranks; rank++) {
		const struct item *above = only_box(&layout->ranks[rank - 1]),
				  *below = only_box(&layout->ranks[rank]);

		if (above && below)
			pull(dot, above, 0, below, 0,
			     layout_is_list(layout) ? LIST_PULL : ALONE_PULL);
	}
	for (guint i = 0; i < layout->picture->clusters->len; i++)
		leave_room_for_title(layout, dot, &layout->frames[i]);
	g_autofree int *steps = dot_ranks(dot);

	for_each_in (struct item, item, layout->items)
		least = MIN(least, steps[item->unknown]);
	for_each_in (struct item, item, layout->items) {
		item->rect.x = (steps[item->unknown] - least) * STEP;
		layout->width = MAX(layout->width, item->rect.x + item->reach);
	}
}

/* Columns of a rank that an arrow to a box's side takes up. */
struct stretch {
	int from, to;
};

static bool is_clear(const struct rank *rank, const GArray *taken, struct stretch stretch,
		     const struct item *own_lane, int x)
{
	for_each_in (struct item, item, rank->items) {
		const struct rect *rect = &item->rect;

		if (!item->box && rect->x == x && item != own_lane)
			return false;
		if (item->box && rect->x <= stretch.to && rect->x + rect->width > stretch.from)
			return false;
		if (item->box && x >= rect->x - 1 && x <= rect->x + rect->width)
			return false;
	}
	for (guint i = 0; i < taken->len; i++) {
		struct stretch other = g_array_index(taken, struct stretch, i);

		if (other.from <= stretch.to + 1 && stretch.from <= other.to + 1)
			return false;
	}
	return true;
}

/* A line that runs down beside its box turns straight into it, which saves a track. */
static bool enter_side(const struct layout *layout, struct port *port, GArray *taken)
{
	const struct item *target = port->target, *lane = net_lane(port->net, target->rank);
	int x = lane ? lane->rect.x : feeder_x(port), left = target->rect.x;
	int right = left + target->rect.width - 1;
	struct stretch stretch =
		x < left ? (struct stretch){ x, left - 1 } : (struct stretch){ right + 1, x };

	if (port_is_upstream(port) || port->slot.width > 1 || stretch.to - stretch.from < 2 ||
	    (target->ports->len < 2 && !lane && port_feeder(port)->box) ||
	    (lane && feeder_x(port) > left && feeder_x(port) < right) ||
	    !is_clear(&layout->ranks[target->rank], taken, stretch, lane, x))
		return false;
	g_array_append_val(taken, stretch);
	port->side = x < left ? SIDE_LEFT : SIDE_RIGHT;
	port->x = x;
	return true;
}

/* A line that leaves the box above would first have to make way. */
static bool is_below_other(const struct layout *layout, const struct port *port)
{
	if (!port->target->rank)
		return false;
	for_each_in (struct item, item, layout->ranks[port->target->rank - 1].items)
		if (item->box && item->nets->len == 1 && item->nets->pdata[0] != port->net &&
		    net_pin(item->nets->pdata[0]) == port->x)
			return true;
	return false;
}

/* One line may come down on a one-row box's bracket, so that the next can stay straight. */
static bool needs_corner(const struct item *item)
{
	int before = 0;

	for_each_in (struct port, port, item->ports) {
		if (port->side == SIDE_TOP && feeder_x(port) == item->rect.x + PIN_INSET)
			return item->rect.height == 1 && before == 1;
		before += port->side == SIDE_TOP;
	}
	return false;
}

/* Each comes down where its line already is, as far as their order and the box allow. */
static void slide_ports(const struct layout *layout, const struct item *item)
{
	int first = item->rect.x + PIN_INSET, end = item->rect.x + item->rect.width - 1;
	int next = needs_corner(item) ? item->rect.x : first;

	end -= end % STEP;
	for_each_in (struct port, port, item->ports) {
		if (port->side != SIDE_TOP)
			continue;
		port->x = MAX(feeder_x(port), next);
		if (port->x >= end && item->ports->len == 1)
			port->x = first;
		if (is_below_other(layout, port))
			port->x += STEP;
		next = port->x + port_width(port);
	}
	for (guint i = item->ports->len; i-- > 0;) {
		struct port *port = item->ports->pdata[i];

		if (port->side == SIDE_TOP)
			end = port->x = MIN(port->x, end - port_width(port));
	}
}

static void place_ports(const struct layout *layout, const struct rank *rank)
{
	g_autoptr(GArray) taken = g_array_new(false, false, sizeof(struct stretch));

	for_each_in (struct item, item, rank->items) {
		if (!item->box)
			continue;
		g_ptr_array_sort(item->ports, by_column);
		/* The outermost lines take the sides, so that they cross none of the others. */
		if (item->ports->len)
			enter_side(layout, item->ports->pdata[0], taken);
		if (item->ports->len > 1)
			enter_side(layout, item->ports->pdata[item->ports->len - 1], taken);
		slide_ports(layout, item);
	}
}

void layout_columns(struct layout *layout)
{
	guint n_boxes = layout->picture->boxes->len;

	for (guint i = 0; i < n_boxes; i++)
		spread_nets(layout->items->pdata[i], layout->look.detail);
	for (guint i = 0; i < n_boxes; i++)
		spread_ports(layout->items->pdata[i]);
	solve(layout);
	for (int rank = 0; rank < layout->n_ranks; rank++)
		place_ports(layout, &layout->ranks[rank]);
}
