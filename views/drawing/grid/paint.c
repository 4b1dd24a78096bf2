#include "views/drawing/grid/paint.h"

enum arm {
	UP = 1,
	DOWN = 2,
	LEFT = 4,
	RIGHT = 8,
};

/* Each pair of these tables has ASCII first. */
static const char *const joints[2][16] = {
	{ " ", "|", "|", "|", "-", "+", "+", "+", "-", "+", "+", "+", "-", "+", "+", "+" },
	{ " ", "│", "│", "│", "─", "╯", "╮", "┤", "─", "╰", "╭", "├", "─", "┴", "┬", "┼" },
};

static const char *const arrowheads[2][3] = { { "v", ">", "<" }, { "▼", "▶", "◀" } };

struct border {
	const char *corners[4], *across, *down, *pin;
};

enum border_kind {
	BORDER_OP,
	BORDER_FOLD,
	BORDER_TERMINAL,
	BORDER_FRAME,
};

static const struct border borders[2][4] = {
	{
		{ { "+", "+", "+", "+" }, "-", "|", "+" },
		{ { "#", "#", "#", "#" }, "=", "#", "+" },
		{ { "/", "\\", "\\", "/" }, "-", "|", "+" },
		{ { ".", ".", ":", ":" }, ".", ":" },
	},
	{
		{ { "┌", "┐", "└", "┘" }, "─", "│", "┬" },
		{ { "╔", "╗", "╚", "╝" }, "═", "║", "╤" },
		{ { "╭", "╮", "╰", "╯" }, "─", "│", "┬" },
		{ { "┌", "┐", "└", "┘" }, "┄", "┆" },
	},
};

static const char *const brackets[][2] = { { "[", "]" }, { "{", "}" }, { "(", ")" } };

struct painter {
	struct canvas *canvas;
	const struct layout *layout;
	bool unicode;
	uint8_t *arms; /* for each cell */
	/* Of the edge that is being drawn. */
	const struct port *port;
	struct point pen;
};

static struct cell *cell_at(const struct painter *painter, int x, int y)
{
	return &painter->canvas->cells[(size_t)y * painter->canvas->width + x];
}

/* `like` gives all but the text. */
static void put(const struct painter *painter, int x, int y, const char *text, struct cell like)
{
	g_strlcpy(like.text, text, sizeof(like.text));
	*cell_at(painter, x, y) = like;
}

static void put_face(const struct painter *painter, int x, int y, const struct face *face,
		     struct cell like)
{
	for (const struct phrase *phrase = face->phrases; phrase; phrase = phrase->next) {
		struct cell *cell = cell_at(painter, x + phrase->x, y + phrase->y);

		like.ink = phrase->ink;
		memset(like.text, 0, sizeof(like.text));
		for (const char *text = phrase->text; *text; text += glyph_size(text)) {
			*cell = like;
			memcpy(cell++->text, text, glyph_size(text));
			if (glyph_width(text) > 1)
				*cell++ = like;
		}
	}
}

static void put_border(const struct painter *painter, struct rect rect, const struct border *border,
		       struct cell like)
{
	int right = rect.x + rect.width - 1, bottom = rect.y + rect.height - 1;

	for (int x = rect.x; x < right; x++) {
		put(painter, x, rect.y, border->across, like);
		put(painter, x, bottom, border->across, like);
	}
	for (int y = rect.y; y < bottom; y++) {
		put(painter, rect.x, y, border->down, like);
		put(painter, right, y, border->down, like);
	}
	for (int i = 0; i < 4; i++)
		put(painter, i % 2 ? right : rect.x, i / 2 ? bottom : rect.y, border->corners[i],
		    like);
}

static void paint_box(const struct painter *painter, const struct item *item)
{
	const struct box *box = item->box;
	struct rect rect = item->rect;
	enum border_kind kind = box->kind == BOX_OP     ? BORDER_OP
				: box->kind == BOX_FOLD ? BORDER_FOLD
							: BORDER_TERMINAL;
	const struct border *border = &borders[painter->unicode][kind];
	struct cell like = { "",
			     box_is_stub(box) ? INK_NAME : INK_BORDER,
			     box->kind == BOX_OP ? node_traits(box->node)->family : FAMILY_OTHER,
			     box_mark(box),
			     box->index,
			     -1,
			     box->tint };

	painter->canvas->boxes[box->index] = rect;
	for (int y = 0; y < rect.height; y++)
		for (int x = 0; x < rect.width; x++)
			put(painter, rect.x + x, rect.y + y, " ", like);
	if (rect.height == 1) {
		put(painter, rect.x, rect.y, brackets[kind][0], like);
		put(painter, rect.x + rect.width - 1, rect.y, brackets[kind][1], like);
		put_face(painter, rect.x + 1, rect.y, &item->face, like);
		return;
	}
	put_border(painter, rect, border, like);
	put_face(painter, rect.x + 2, rect.y + 1, &item->face, like);
	for_each_in (struct net, net, item->nets)
		put(painter, net_pin(net), rect.y + rect.height - 1, border->pin, like);
	for_each_in (struct port, port, item->ports) {
		int x = port->side == SIDE_TOP    ? port->x
			: port->side == SIDE_LEFT ? rect.x - 1
						  : rect.x + rect.width;

		put_face(painter, x, rect.y, &port->slot, like);
	}
}

static struct cell edge_cell(const struct painter *painter, const struct port *port)
{
	return (struct cell){ "",           port->edge->is_sizes ? INK_SIZES : INK_EDGE,
			      FAMILY_OTHER, port->edge->is_removed ? MARK_REMOVED : MARK_NONE,
			      -1,           port - painter->layout->ports };
}

/* Where two nets meet, one runs down and one across, and the first is what shows. */
static void add_arm(struct painter *painter, enum arm arm)
{
	struct cell *cell = cell_at(painter, painter->pen.x, painter->pen.y);
	uint8_t *arms = &painter->arms[cell - painter->canvas->cells];
	struct cell like = edge_cell(painter, painter->port);

	if (*arms && painter->layout->ports[cell->edge].net != painter->port->net) {
		if (arm & (LEFT | RIGHT))
			return;
		*arms = 0;
	}
	if (*arms && (like.mark || !cell->mark))
		like = *cell;
	*arms |= arm;
	put(painter, painter->pen.x, painter->pen.y, joints[painter->unicode][*arms], like);
}

static void visit(const struct painter *painter)
{
	g_array_append_val(painter->canvas->paths[painter->port - painter->layout->ports],
			   painter->pen);
}

/* Down or up first, then across. */
static void line_to(struct painter *painter, int x, int y)
{
	struct point *pen = &painter->pen;

	while (pen->x != x || pen->y != y) {
		enum arm way = pen->y < y ? DOWN : pen->y > y ? UP : pen->x < x ? RIGHT : LEFT;

		add_arm(painter, way);
		pen->x += (way == RIGHT) - (way == LEFT);
		pen->y += (way == DOWN) - (way == UP);
		add_arm(painter, way == DOWN ? UP : way == UP ? DOWN : way == LEFT ? RIGHT : LEFT);
		visit(painter);
	}
}

/* Through the channel above the rank, from either of its sides to a column of either. */
static void cross(struct painter *painter, int rank, bool from_above, bool to_above, int x)
{
	const struct run *run = net_run(painter->port->net, rank);

	if (run->dogleg_x >= 0 && from_above != to_above)
		line_to(painter, run->dogleg_x, from_above ? run->upper_y : run->lower_y);
	line_to(painter, x, to_above ? run->upper_y : run->lower_y);
}

static void paint_edge(struct painter *painter, const struct port *port)
{
	const struct net *net = port->net;
	const struct rect *source = &net->source->rect, *target = &port->target->rect;
	int home = net->source->rank, goal = port->target->rank;

	painter->port = port;
	painter->pen = (struct point){ net_pin(net), source->y + source->height };
	add_arm(painter, UP);
	visit(painter);
	for (int rank = home + 1; rank < goal; rank++)
		cross(painter, rank, true, false, net_lane(net, rank)->rect.x);
	for (int rank = home; rank >= goal; rank--)
		cross(painter, rank + 1, rank == home, true, net_lane(net, rank)->rect.x);
	cross(painter, goal, goal > home, false, port->x);
	if (port->side == SIDE_TOP)
		line_to(painter, port->x, target->y - 1);
	else
		line_to(painter, target->x + (port->side == SIDE_LEFT ? -1 : target->width),
			item_side_y(port->target));
	put(painter, painter->pen.x, painter->pen.y, arrowheads[painter->unicode][port->side],
	    edge_cell(painter, port));
}

/* Dots lead from a line to its label, behind the lines in between. */
static void paint_label(const struct painter *painter, const struct net *net)
{
	struct cell like = edge_cell(painter, net->ports->pdata[0]);

	put_face(painter, net_label_x(net), net->label_y, &net->label, like);
	like.ink = INK_NAME;
	for (int x = net_pin(net) + 1; net->label.height && x < net_label_x(net) - 1; x += 2)
		put(painter, x, net->label_y, painter->unicode ? "·" : ".", like);
}

static struct rect frame_rect(const struct frame *frame)
{
	int x = frame->left->rect.x;

	return (struct rect){ x, frame->top_y, frame->right->rect.x - x + 1,
			      frame->bottom_y - frame->top_y + 1 };
}

static const struct cell frame_cell = { "", INK_CLUSTER, .box = -1, .edge = -1 };

/* In the first stretch of the top that is long enough, or else shortened in the longest. */
static void paint_title(const struct painter *painter, const struct frame *frame)
{
	struct rect rect = frame_rect(frame);
	int needed = frame->title.width + 4, start = 0, length = 0;

	for (int x = rect.x + 1, free = 0; x < rect.x + rect.width - 1 && length < needed; x++) {
		free = cell_at(painter, x, rect.y)->ink == INK_CLUSTER ? free + 1 : 0;
		if (free > length) {
			length = free;
			start = x + 1 - free;
		}
	}
	g_auto(Arena) arena = { 0 };
	struct face title = face_within(&arena, frame->title, length - 2, painter->unicode);

	if (!title.width)
		return;
	start += MIN(length - title.width - 2, 2);
	put(painter, start, rect.y, " ", frame_cell);
	put_face(painter, start + 1, rect.y, &title, frame_cell);
	put(painter, start + 1 + title.width, rect.y, " ", frame_cell);
}

void paint(struct canvas *canvas, const struct layout *layout)
{
	const struct picture *picture = layout->picture;
	g_autofree uint8_t *arms = g_malloc0((size_t)canvas->width * canvas->height);
	struct painter painter = { canvas, layout, layout->look.unicode, arms };

	for (guint i = 0; i < picture->clusters->len; i++)
		put_border(&painter, frame_rect(&layout->frames[i]),
			   &borders[painter.unicode][BORDER_FRAME], frame_cell);
	for (guint i = 0; i < picture->edges->len; i++)
		paint_edge(&painter, &layout->ports[i]);
	for (guint i = 0; i < picture->boxes->len; i++)
		paint_box(&painter, layout->items->pdata[i]);
	for_each_in (struct net, net, layout->nets)
		paint_label(&painter, net);
	for (guint i = 0; i < picture->clusters->len; i++)
		paint_title(&painter, &layout->frames[i]);
}
