/* Folds further and further, until what is left can be laid out quickly. */
#include "views/drawing/picture.h"

#include "ir/graph/error.h"
#include "views/drawing/labels.h"
#include "views/drawing/pieces.h"

/* What a picture may hold for each box of its limit. */
enum {
	EDGES_PER_BOX = 2,
	SPAN_PER_BOX = 8,
};

enum {
	SINGLE_TERMINALS = 4
};

const char *mark_name(enum mark mark)
{
	static const char *const names[MARK_COUNT] = { "", "added", "changed", "removed",
						       "highlighted" };

	return names[mark];
}

struct picture *picture_empty(void)
{
	struct picture *picture = g_new0(struct picture, 1);

	picture->boxes = g_ptr_array_new();
	picture->edges = g_ptr_array_new();
	picture->clusters = g_ptr_array_new();
	picture->terminals = g_hash_table_new(NULL, NULL);
	return picture;
}

void picture_free(struct picture *picture)
{
	g_ptr_array_unref(picture->boxes);
	g_ptr_array_unref(picture->edges);
	g_ptr_array_unref(picture->clusters);
	g_hash_table_unref(picture->terminals);
	arena_clear(&picture->arena);
	g_free(picture);
}

/*
 * About how many rows all edges cross. A layered layout has a hidden node for each crossing, and
 * they decide its time. Edges come in program order, so one pass each way places the boxes.
 */
static uint64_t total_span(const struct picture *picture)
{
	g_autofree int64_t *row = g_new0(int64_t, picture->boxes->len + 1);
	g_autofree int64_t *lowest = g_new0(int64_t, picture->boxes->len + 1);
	uint64_t span = 0;

	for (guint i = 0; i < picture->edges->len; i++) {
		const struct edge *edge = picture->edges->pdata[i];

		row[edge->to->index] = MAX(row[edge->to->index], row[edge->from->index] + 1);
	}
	/* A box sinks to just above its first user. */
	for (guint i = picture->edges->len; i-- > 0;) {
		const struct edge *edge = picture->edges->pdata[i];
		uint32_t from = edge->from->index, to = edge->to->index;
		int64_t below = lowest[to] ? lowest[to] - 1 : row[to];

		lowest[from] = lowest[from] ? MIN(lowest[from], below) : below;
	}
	for (guint i = 0; i < picture->edges->len; i++) {
		const struct edge *edge = picture->edges->pdata[i];
		uint32_t from = edge->from->index, to = edge->to->index;

		span += llabs((lowest[to] ? lowest[to] - 1 : row[to]) - lowest[from] + 1);
	}
	return span;
}

/* NULL if it is too much to lay out. A budget of 1 always fits, once its terminals are merged. */
static struct picture *try_pieces(const struct picture_request *request,
				  const struct outline *outline, const GArray *pieces,
				  const struct reach *reaches, uint32_t budget)
{
	uint32_t limit = request->limit, values = request->for_canvas ? MAX_SINGLE_VALUES : 1;
	uint32_t few = MIN(SINGLE_TERMINALS, budget / BOX_KIND_COUNT);
	uint32_t edges = MIN((uint64_t)limit * EDGES_PER_BOX, UINT32_MAX);
	struct wiring_limits attempts[] = {
		{ limit, edges, UINT32_MAX, values },
		{ budget > 1 ? limit : UINT32_MAX, budget > 1 ? edges : UINT32_MAX, few, values },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(attempts); i++) {
		g_autoptr(Picture) picture = picture_empty();
		bool fits = wire(picture, outline, pieces, reaches, attempts[i]);

		picture->span = total_span(picture);
		if (fits && (budget == 1 || picture->span <= (uint64_t)limit * SPAN_PER_BOX))
			return g_steal_pointer(&picture);
		/* Terminals are merged only where they are a good part of the trouble. */
		if (picture->boxes->len - pieces->len <= limit / 4 && budget > 1)
			break;
	}
	return NULL;
}

struct picture *picture_of_pieces(const struct picture_request *request,
				  const struct outline *outline, const GArray *pieces,
				  const struct reach *reaches, uint32_t budget)
{
	struct picture *picture = try_pieces(request, outline, pieces, reaches, budget);

	if (picture) {
		picture->n_nodes = outline->root->n_nodes;
		picture->marks = outline->root->marks;
		label_picture(picture, request, outline, pieces);
	}
	return picture;
}

struct picture *picture_new(const struct picture_request *request, GError **err)
{
	g_autoptr(Outline) outline =
		outline_new(request->selection, request->marks, request->for_canvas);

	for (uint32_t budget = request->limit; keep_going(err);) {
		g_autoptr(GArray) pieces = fold(outline, budget);
		g_autoptr(Picture) picture =
			picture_of_pieces(request, outline, pieces, NULL, budget);

		if (picture)
			return keep_going(err) ? g_steal_pointer(&picture) : NULL;
		budget = MAX(pieces->len - pieces->len / 8, 2) - 1;
	}
	return NULL;
}
