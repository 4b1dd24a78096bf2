/*
 * Where everything of a picture stands on the grid. Boxes stand in ranks, from the top down, and
 * lines change columns only in the channels between ranks. Every vertical line is in an even
 * column, so that two are never side by side.
 */
#pragma once

#include "views/drawing/grid/faces.h"

enum {
	PIN_INSET = 2, /* from a box's left side to the first line that leaves or enters it */
	LABEL_INSET = 2,
};

enum item_kind {
	ITEM_BOX,
	ITEM_LANE, /* where a net passes a rank */
	ITEM_LEFT, /* the sides of a frame, which stand in each of its ranks */
	ITEM_RIGHT,
};

struct item {
	enum item_kind kind;
	int id;
	int unknown;         /* stands for its column while that is sought */
	struct frame *frame; /* that it stands in, or is a side of; may be NULL */
	int rank, place;     /* its place counts from the left */
	struct rect rect;
	int reach;       /* its width with the labels below it */
	struct net *net; /* a lane's */

	/* These are a box's. */
	const struct box *box;
	struct face face;
	GPtrArray *nets, *ports; /* from left to right */
};

/* The outline of a cluster. Lines may pass through it, but boxes of others stay out. */
struct frame {
	struct frame *parent;
	struct item *left, *right;
	struct face title;
	int top, bottom;                 /* ranks */
	int opens_within, closes_within; /* how many frames lie inside it in those ranks */
	int top_y, bottom_y;
	double middle; /* its mean place in its ranks, from 0 to 1 */
};

/* How a net gets through one channel. */
struct run {
	GArray *upper, *lower; /* the columns by which it meets the two ranks */
	int upper_y, lower_y;  /* the tracks that join these: the same, unless it has a dogleg */
	int dogleg_x;
};

/* The edges that carry one value from a box. They are drawn as one line that branches. */
struct net {
	struct item *source;
	GPtrArray *ports;
	int offset;      /* of its pin from the left of its source */
	int top, bottom; /* the ranks of its lanes; it has none if `bottom` is less */
	struct item **lanes;
	struct run *runs; /* for the channels above rank `top` and on to that below `bottom` */
	struct face label;
	int label_y;
};

enum side {
	SIDE_TOP,
	SIDE_LEFT,
	SIDE_RIGHT,
};

/* Where an edge enters its box. */
struct port {
	const struct edge *edge;
	struct net *net;
	struct item *target;
	struct face slot;
	enum side side;
	int offset; /* from the left of its target, until `x` is chosen */
	int x;      /* the column that it comes down in */
};

struct rank {
	GPtrArray *items; /* from left to right */
	int y, height;
};

struct layout {
	struct arena arena;
	GPtrArray *arrays; /* to free */
	const struct picture *picture;
	struct canvas_look look;
	GPtrArray *items; /* by id; box N is item N */
	GPtrArray *nets;
	struct port *ports;   /* by edge */
	struct frame *frames; /* by cluster */
	struct rank *ranks;
	int n_ranks;
	int width, height;
};

/* These run in this order. `columns` is that of canvas_new. */
void layout_layers(struct layout *layout);
void layout_order(struct layout *layout, const int *columns);
void layout_columns(struct layout *layout);
void layout_rows(struct layout *layout);
/* Known after layout_layers. */
int layout_least_width(const struct layout *layout);
/* The part of layout_layers that ranks the boxes, which are all the items so far. */
void layout_ranks(struct layout *layout);

/* The layout frees these. */
GPtrArray *layout_new_array(struct layout *layout);
struct item *layout_add_item(struct layout *layout, enum item_kind kind, struct frame *frame);

/* For g_ptr_array_sort_with_data, with an int for each item. */
static inline int item_by_number(const void *a, const void *b, void *data)
{
	const struct item *first = *(struct item *const *)a, *second = *(struct item *const *)b;
	const int *numbers = data;

	return numbers[first->id] - numbers[second->id];
}

#define for_each_in(type, each, array)                                                             \
	for (type **each##_at = (type **)(array)->pdata,                                           \
		  **each##_end = each##_at ? each##_at + (array)->len : NULL, *each;               \
	     each##_at != each##_end && (each = *each##_at); each##_at++)

/* With one box to a rank, the boxes form a list, and every lane runs straight down its left. */
static inline bool layout_is_list(const struct layout *layout)
{
	return layout->look.abreast == 1;
}

static inline bool frame_is_within(const struct frame *frame, const struct frame *outer)
{
	while (frame && frame != outer)
		frame = frame->parent;
	return frame == outer;
}

static inline bool frame_spans(const struct frame *frame, int rank)
{
	return rank >= frame->top && rank <= frame->bottom;
}

static inline struct item *net_lane(const struct net *net, int rank)
{
	return rank >= net->top && rank <= net->bottom ? net->lanes[rank - net->top] : NULL;
}

/* In the channel above the rank. */
static inline struct run *net_run(const struct net *net, int rank)
{
	return rank >= net->top && rank <= net->bottom + 1 ? &net->runs[rank - net->top] : NULL;
}

static inline int net_pin(const struct net *net)
{
	return net->source->rect.x + net->offset;
}

/* An edge of a cycle leaves downwards like any other, and climbs a lane to above its target. */
static inline bool port_is_upstream(const struct port *port)
{
	return port->target->rank <= port->net->source->rank;
}

/* The labels of a box's nets all stand beyond the last of them. */
static inline int net_label_x(const struct net *net)
{
	const GPtrArray *nets = net->source->nets;

	return net_pin(nets->pdata[nets->len - 1]) + LABEL_INSET + (nets->len > 1);
}

/* The box or lane that the edge comes from last. */
static inline struct item *port_feeder(const struct port *port)
{
	if (port_is_upstream(port))
		return net_lane(port->net, port->target->rank);
	return port->target->rank == port->net->source->rank + 1
		       ? port->net->source
		       : net_lane(port->net, port->target->rank - 1);
}

/* The row of the arrowheads at a box's sides. */
static inline int item_side_y(const struct item *item)
{
	return item->rect.y + (item->rect.height > 1);
}
