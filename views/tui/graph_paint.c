#include "views/tui/graph_paint.h"

#include "ir/graph/group.h"
#include "views/drawing/printout.h"
#include "views/tui/graph_pane.h"
#include "views/tui/marks.h"
#include "views/tui/search.h"
#include "views/tui/survey.h"

struct easel {
	struct tui *tui;
	const struct canvas *canvas;
	const struct box *cursor;
	struct rect area;
	struct point pan;
	const struct bitset *linked;
};

static attr_t look_of_cell(const struct cell *cell)
{
	struct cell plain = *cell;

	/* A highlight shows by what it leaves faint, so its boxes keep their colours. */
	if (cell->mark == MARK_HIGHLIGHTED && cell->ink != INK_MARK)
		plain.mark = MARK_NONE;
	return look_with_codes(A_NORMAL, cell_colour(&plain));
}

attr_t family_look(enum op_family family)
{
	return look_of_cell(&(struct cell){ .ink = INK_TITLE, .family = family });
}

attr_t node_look(const struct node *node)
{
	return node_group(node) ? look_with_codes(A_NORMAL, group_colour(node_group(node)))
				: family_look(node_traits(node)->family);
}

static bool box_is_linked(const struct easel *easel, const struct box *box)
{
	const struct value *value = box->kind == BOX_OP ? node_output(box->node, 0) : box->value;

	return box->marks & MARK_BIT(MARK_HIGHLIGHTED) ||
	       (value && bitset_has(easel->linked, value->id));
}

static bool edge_is_linked(const struct easel *easel, const struct edge *edge)
{
	return box_is_linked(easel, edge->from) && box_is_linked(easel, edge->to);
}

static bool is_left_out(const struct easel *easel, const struct cell *cell)
{
	const struct picture *picture = easel->canvas->picture;

	if (cell->box >= 0)
		return !box_is_linked(easel, picture->boxes->pdata[cell->box]);
	return cell->edge < 0 || !edge_is_linked(easel, picture->edges->pdata[cell->edge]);
}

static struct pen pen_at(const struct easel *easel, struct point point)
{
	struct point place = { easel->area.x + point.x - easel->pan.x,
			       easel->area.y + point.y - easel->pan.y };
	int end = rect_has(easel->area, place) ? easel->area.x + easel->area.width : place.x;

	return (struct pen){ place.y, place.x, end };
}

/* Without its outline, if it has one. */
static struct rect inside_of(const struct easel *easel, const struct box *box)
{
	struct rect rect = box ? easel->canvas->boxes[box->index] : (struct rect){ 0 };

	return rect.height > 2
		       ? (struct rect){ rect.x + 1, rect.y + 1, rect.width - 2, rect.height - 2 }
		       : rect;
}

static attr_t look_in_scene(const struct easel *easel, struct point point)
{
	const struct cell *cell = canvas_cell(easel->canvas, point.x, point.y);
	const struct box *box =
		cell->box >= 0 ? easel->canvas->picture->boxes->pdata[cell->box] : NULL;
	attr_t look = easel->linked && is_left_out(easel, cell) ? A_DIM : look_of_cell(cell);

	if (box && cell->ink == INK_TITLE && box->kind != BOX_FOLD &&
	    search_has(easel->tui, (struct spot){ box->node, box->value }))
		look |= A_UNDERLINE;
	if (rect_has(inside_of(easel, easel->cursor), point))
		return (look & ~(A_DIM | A_COLOR)) | A_REVERSE;
	return box && box == easel->cursor && cell->ink == INK_BORDER ? (look & ~A_DIM) | A_BOLD
								      : look;
}

/* A shape that the pane's edge cuts short must not pass for a whole one. */
static bool is_cut(const struct easel *easel, int x, int y)
{
	const struct cell *cell = canvas_cell(easel->canvas, x, y);
	int next = x + (*canvas_cell(easel->canvas, x + 1, y)->text ? 1 : 2);
	int beyond = x == easel->pan.x                          ? x - 1
		     : next >= easel->pan.x + easel->area.width ? next
								: x;
	bool is_text = cell->ink != INK_BLANK && cell->ink != INK_EDGE && cell->ink != INK_SIZES &&
		       cell->ink != INK_BORDER && cell->ink != INK_CLUSTER;

	return beyond != x && is_text && *cell->text &&
	       canvas_cell(easel->canvas, beyond, y)->ink == cell->ink;
}

static void paint_cells(const struct easel *easel)
{
	struct point pan = easel->pan;

	for (int y = MAX(pan.y, 0); y < MIN(pan.y + easel->area.height, easel->canvas->height);
	     y++) {
		for (int x = MAX(pan.x, 0);
		     x < MIN(pan.x + easel->area.width, easel->canvas->width); x++) {
			const struct cell *cell = canvas_cell(easel->canvas, x, y);
			struct pen pen = pen_at(easel, (struct point){ x, y });
			const char *text = is_cut(easel, x, y) ? glyph(GLYPH_MORE) : cell->text;

			if (*text)
				pen_character(&pen, look_in_scene(easel, (struct point){ x, y }),
					      text, strlen(text));
		}
	}
}

static void paint_edge(const struct easel *easel, guint index, attr_t look)
{
	const GArray *path = easel->canvas->paths[index];

	for (guint i = 0; i < path->len; i++) {
		struct point point = g_array_index(path, struct point, i);
		const struct cell *cell = canvas_cell(easel->canvas, point.x, point.y);
		struct pen pen = pen_at(easel, point);

		if (cell->ink == INK_EDGE || cell->ink == INK_SIZES)
			pen_character(&pen, look, cell->text, strlen(cell->text));
	}
}

/* Those of the highlight, or else those of the cursor. */
static void stress_edges(const struct easel *easel)
{
	const GPtrArray *edges = easel->canvas->picture->edges;

	for (guint i = 0; i < MIN(edges->len, easel->canvas->n_paths); i++) {
		const struct edge *edge = edges->pdata[i];
		bool is_at_cursor = edge->from == easel->cursor || edge->to == easel->cursor;

		if (!edge->is_removed &&
		    (easel->linked ? edge_is_linked(easel, edge) : is_at_cursor))
			paint_edge(easel, i, IN_CYAN | A_BOLD);
	}
}

void paint_node_sign(struct tui *tui, const struct node *node, struct pen *pen)
{
	const GPtrArray *problems = survey_problems_of(tui, node);
	const struct problem *worst = problems ? problems->pdata[0] : NULL;
	bool breaks = tui->host.breaks_at(tui->host.data, node);

	if (node == tui->now.run_at)
		pen_text(pen, (breaks ? IN_RED : IN_GREEN) | A_BOLD, glyph(GLYPH_CURRENT));
	else if (breaks)
		pen_text(pen, IN_RED | A_BOLD, glyph(GLYPH_BREAKPOINT));
	else if (worst)
		pen_text(pen, (worst->severity == SEVERITY_ERROR ? IN_RED : IN_MAGENTA) | A_BOLD,
			 "!");
	else
		pen->x++;
}

static void paint_sign(const struct easel *easel, const struct box *box, const struct node *node)
{
	struct rect place = easel->canvas->boxes[box->index];
	struct pen pen = pen_at(easel, (struct point){ place.x - 1, place.y + (place.height > 1) });

	if (pen.x < pen.end)
		paint_node_sign(easel->tui, node, &pen);
}

/* The node of a paused run may be folded or tucked into a box that is not its own. */
static void paint_signs(const struct easel *easel)
{
	const GPtrArray *boxes = easel->canvas->picture->boxes;
	struct spot run = { easel->tui->now.run_at };
	const struct box *running = run.node ? scene_find(graph_pane_scene(easel->tui), run) : NULL;

	for (guint i = 0; i < boxes->len; i++) {
		const struct box *box = boxes->pdata[i];

		if (box == running)
			paint_sign(easel, box, run.node);
		else if (box->kind == BOX_OP ||
			 (box->kind == BOX_FOLD && !box->scope && box->node->has_blocks))
			paint_sign(easel, box, box->node);
	}
}

void paint_canvas(struct tui *tui, const struct canvas *canvas, const struct box *cursor,
		  struct rect area, struct point pan)
{
	struct easel easel = { tui, canvas, cursor, area, pan, marks_linked(tui) };

	paint_cells(&easel);
	stress_edges(&easel);
	paint_signs(&easel);
}
