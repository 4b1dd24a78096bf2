#include "views/tui/graph_moves.h"

enum {
	ROW_WEIGHT = 6, /* a row of distance counts as so many columns */
	ASIDE = 1 << 20,
};

struct choice {
	const struct box *box;
	int distance;
};

static int gap(int a, int a_size, int b, int b_size)
{
	return MAX(MAX(a - b - b_size, b - a - a_size) + 1, 0);
}

static int middle(struct rect rect)
{
	return rect.x + rect.width / 2;
}

static int distance(struct rect a, struct rect b)
{
	return ROW_WEIGHT * gap(a.y, a.height, b.y, b.height) + abs(middle(a) - middle(b));
}

/* The data is what people follow, so sizes, weights and what has been removed come later. */
static int detour(const struct edge *edge, const struct box *to)
{
	bool is_of_sizes = edge->is_sizes ||
			   (to->kind == BOX_OP && node_traits(to->node)->family == FAMILY_SHAPE);

	return ASIDE * (is_of_sizes + edge->is_removed + (to->kind == BOX_WEIGHT));
}

static gint nearest_first(gconstpointer left, gconstpointer right)
{
	const struct choice *a = left, *b = right;

	return a->distance != b->distance ? a->distance - b->distance
					  : (int)a->box->index - (int)b->box->index;
}

GPtrArray *boxes_along(const struct canvas *canvas, const struct box *from, bool downwards)
{
	g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct choice));
	const GPtrArray *edges = canvas->picture->edges;
	GPtrArray *boxes = g_ptr_array_new();

	for (guint i = 0; i < edges->len; i++) {
		const struct edge *edge = edges->pdata[i];
		struct choice choice = { downwards ? edge->to : edge->from };

		if ((downwards ? edge->from : edge->to) != from || choice.box == from)
			continue;
		choice.distance =
			detour(edge, choice.box) +
			distance(canvas->boxes[from->index], canvas->boxes[choice.box->index]);
		g_array_append_val(choices, choice);
	}
	g_array_sort(choices, nearest_first);
	for (guint i = 0; i < choices->len; i++) {
		const struct box *box = g_array_index(choices, struct choice, i).box;

		if (!g_ptr_array_find(boxes, box, NULL))
			g_ptr_array_add(boxes, (gpointer)box);
	}
	return boxes;
}

const struct box *box_beside(const struct canvas *canvas, const struct box *from, int side)
{
	struct rect here = canvas->boxes[from->index];
	struct choice best = { NULL, G_MAXINT };

	for (guint i = 0; i < canvas->picture->boxes->len; i++) {
		const struct box *box = canvas->picture->boxes->pdata[i];
		struct rect there = canvas->boxes[i];
		/* One in the same row wins; after it the boxes are read like lines of text. */
		struct choice choice = { box,
					 abs(there.y - here.y) * canvas->width + there.x * side };
		bool is_beside = there.y == here.y && (there.x - here.x) * side > 0;

		if (!box_is_stub(box) && (is_beside || (there.y - here.y) * side > 0) &&
		    choice.distance < best.distance)
			best = choice;
	}
	return best.box;
}
