#include "views/tui/graph_pane.h"

#include "views/spell.h"
#include "views/tui/commands.h"
#include "views/tui/cursor.h"
#include "views/tui/graph_moves.h"
#include "views/tui/graph_paint.h"
#include "views/tui/marks.h"
#include "views/tui/tree.h"

enum {
	ROOMY_ROWS = 40, /* from here on, boxes start with outlines */
	PAN_COLUMNS = 8,
	PAN_ROWS = 4,
	MOST_TO_REFOLD = 10000, /* nodes; to fold more again at each rewrite would be felt */
};

struct graph_pane {
	struct scene *scene;
	enum scene_mode mode;
	enum detail detail;
	const struct box *box; /* the cursor's; may be NULL */
	struct point pan;

	/* What the pan was last fitted to. */
	struct spot shown;
	struct rect area;
	bool wants_middle, wants_sight, has_jumped;

	GArray *choices; /* struct spot: where the last move could have gone */
	guint chosen;
	const char *choice_noun;
	struct point grip;
	bool is_dragged;
};

static void open_pane(struct tui *tui)
{
	tui->graph_pane = g_new(struct graph_pane, 1);
	*tui->graph_pane = (struct graph_pane){
		.scene = scene_new(tui->now.graph, tui->now.shapes),
		.detail = tui->height < ROOMY_ROWS ? DETAIL_LOW : DETAIL_NORMAL,
		.wants_middle = true,
		.choices = g_array_new(false, false, sizeof(struct spot)),
	};
}

static void close_pane(struct tui *tui)
{
	scene_free(tui->graph_pane->scene);
	g_array_unref(tui->graph_pane->choices);
	g_clear_pointer(&tui->graph_pane, g_free);
}

struct scene *graph_pane_scene(const struct tui *tui)
{
	return tui->graph_pane->scene;
}

const struct box *graph_pane_fold(const struct tui *tui)
{
	const struct graph_pane *pane = tui->graph_pane;

	return pane->mode == SCENE_SCOPES && pane->box && pane->box->kind == BOX_FOLD ? pane->box
										      : NULL;
}

void graph_pane_bring_into_sight(struct tui *tui)
{
	tui->graph_pane->wants_sight = tui->graph_pane->has_jumped = true;
}

void graph_pane_reveal(struct tui *tui)
{
	if (tui->graph_pane->mode == SCENE_SCOPES && tui->cursor.node)
		scene_reveal(tui->graph_pane->scene, tui->cursor.node);
	graph_pane_bring_into_sight(tui);
}

void graph_pane_expect_rewrites(struct tui *tui)
{
	if (tui->now.graph->n_live_nodes > MOST_TO_REFOLD)
		tui->graph_pane->mode = SCENE_NEAR;
}

/* One axis of the pan. */
struct span {
	int box, box_size, canvas_size, view_size;
};

static int pan_to_middle(struct span span)
{
	int spare = span.canvas_size - span.view_size;

	if (spare <= 0)
		return spare / 2;
	return CLAMP(span.box + (span.box_size - span.view_size) / 2, -1, spare);
}

/* The least move that shows the box, with a margin for its neighbours where there are any. */
static int pan_into_sight(struct span span, int pan)
{
	int margin = CLAMP((span.view_size - span.box_size) / 2, 0, span.view_size / 4);
	int low = MAX(span.box - margin, -1);
	int high = MIN(span.box + span.box_size + margin, span.canvas_size);

	if (span.box + span.box_size + span.view_size / 2 < pan ||
	    span.box > pan + span.view_size * 3 / 2)
		return pan_to_middle(span);
	return MIN(MAX(pan, high - span.view_size), low);
}

static void fit_pan(struct graph_pane *pane, const struct canvas *canvas, struct rect area)
{
	struct rect box = canvas->boxes[pane->box->index];
	struct span across = { box.x, box.width, canvas->width, area.width };
	struct span down = { box.y, box.height, canvas->height, area.height };
	bool is_hidden =
		!rect_has((struct rect){ pane->pan.x, pane->pan.y, area.width, area.height },
			  (struct point){ box.x + box.width / 2, box.y });

	if (pane->wants_middle || pane->area.width != area.width || (pane->has_jumped && is_hidden))
		pane->pan = (struct point){ pan_to_middle(across), pan_to_middle(down) };
	else if (pane->wants_sight || pane->area.height != area.height)
		pane->pan = (struct point){ pan_into_sight(across, pane->pan.x),
					    pan_into_sight(down, pane->pan.y) };
	if (pane->has_jumped && canvas->width < area.width)
		pane->pan.x = CLAMP(pane->pan.x, canvas->width - area.width, -1);
	pane->wants_middle = pane->wants_sight = pane->has_jumped = false;
	pane->area = area;
}

static void prepare(struct tui *tui)
{
	struct graph_pane *pane = tui->graph_pane;
	struct rect area = tui->areas[PANE_GRAPH];
	struct point shift = { 0 };

	scene_set_mode(pane->scene, pane->mode);
	if (area.width)
		scene_set_width(pane->scene, area.width);
	scene_set_look(pane->scene, (struct canvas_look){ pane->detail, g_get_charset(NULL) });
	pane->box = scene_show(pane->scene, tui->cursor, &shift);
	pane->pan.x += shift.x;
	pane->pan.y += shift.y;
	pane->wants_sight |= !spots_equal(pane->shown, tui->cursor);
	pane->shown = tui->cursor;
	if (pane->box && area.width)
		fit_pan(pane, scene_canvas(pane->scene), area);
}

static void paint_remark(struct tui *tui, struct pen *pen)
{
	const struct block *block = tui->cursor.node    ? tui->cursor.node->block
				    : tui->cursor.value ? tui->cursor.value->block
							: NULL;

	if (marks_links_title(tui))
		pen_printf(pen, IN_CYAN, "from %s ", marks_links_title(tui));
	else if (tui->graph_pane->mode == SCENE_SCOPES)
		pen_text(pen, A_DIM, "folded ");
	else if (block && block->owner && block->owner->op == OP_PRIM_CALL)
		pen_printf(pen, A_DIM, "in @%u %s ", block->owner->id, node_title(block->owner));
	else if (block && block->owner)
		pen_printf(pen, A_DIM, "in %s of @%u %s ", block_role(block), block->owner->id,
			   block->owner->type->name);
}

static void paint(struct tui *tui, struct rect area)
{
	struct graph_pane *pane = tui->graph_pane;
	const struct canvas *canvas = scene_canvas(pane->scene);
	struct pen pen = pen_on(area, 0);

	/* Some of the picture always stays in sight. */
	pane->pan.x = CLAMP(pane->pan.x, PAN_COLUMNS - area.width, canvas->width - PAN_COLUMNS / 2);
	pane->pan.y = CLAMP(pane->pan.y, 1 - area.height, MAX(canvas->height - 1, 0));
	if (canvas->picture->boxes->len)
		paint_canvas(tui, canvas, pane->box, area, pane->pan);
	else
		pen_text(&pen, A_DIM, " The graph is empty.");
}

static void take_choice(struct tui *tui, guint index, bool is_first)
{
	struct graph_pane *pane = tui->graph_pane;
	g_autofree char *key = request_key(REQUEST_OTHER_EDGE);

	pane->chosen = index;
	(is_first ? cursor_move : cursor_slide)(tui,
						g_array_index(pane->choices, struct spot, index));
	if (pane->choices->len > 1)
		tui_say(tui, STYLE_FAINT, "%s %u of %u; %s takes the next", pane->choice_noun,
			index + 1, pane->choices->len, key);
}

static void take_other_choice(struct tui *tui)
{
	struct graph_pane *pane = tui->graph_pane;

	if (pane->choices->len > 1 &&
	    spots_equal(tui->cursor, g_array_index(pane->choices, struct spot, pane->chosen)))
		take_choice(tui, (pane->chosen + 1) % pane->choices->len, false);
	else
		tui_say(tui, STYLE_PLAIN, "the last move had no other edge to take");
	cursor_mend(tui);
}

/* Up and then down again leads back to the same place. */
static void follow_edge(struct tui *tui, bool downwards)
{
	struct graph_pane *pane = tui->graph_pane;
	g_autoptr(GPtrArray) boxes = boxes_along(scene_canvas(pane->scene), pane->box, downwards);
	bool is_tucked = pane->box->kind == BOX_OP && pane->box->node != tui->cursor.node;
	guint first = 0;

	if (is_tucked)
		g_ptr_array_set_size(boxes, 0);
	if (is_tucked && downwards)
		g_ptr_array_add(boxes, (gpointer)pane->box);
	g_array_set_size(pane->choices, 0);
	pane->choice_noun = downwards ? "user" : "producer";
	for (guint i = 0; i < boxes->len; i++) {
		struct spot spot = scene_spot(pane->scene, boxes->pdata[i]);

		if (spots_equal(spot, cursor_previous(tui)))
			first = pane->choices->len;
		if (!spot_is_empty(spot))
			g_array_append_val(pane->choices, spot);
	}
	if (pane->choices->len)
		take_choice(tui, first, true);
	else
		tui_say(tui, STYLE_FAINT, "it has no %s", pane->choice_noun);
}

void graph_pane_go_to_input(struct tui *tui, uint32_t index)
{
	const struct value *input = tui->cursor.node ? node_input(tui->cursor.node, index) : NULL;

	if (input)
		cursor_jump(tui, spot_of_value(input));
	else
		tui_say(tui, STYLE_PLAIN, "it has no input %u", index);
	cursor_mend(tui);
}

/* Constants have no boxes, so the cursor passes them by if it can. */
static struct spot start_of(const struct block *block)
{
	for_each_node (node, block)
		if (!node_is_mere_constant(node))
			return (struct spot){ node };
	return (struct spot){ block->first,
			      !block->first && block->n_inputs ? *block->inputs : NULL };
}

static void enter_body(struct tui *tui, const struct node *owner)
{
	struct graph_pane *pane = tui->graph_pane;
	const struct block *block;

	g_array_set_size(pane->choices, 0);
	pane->choice_noun = "body";
	for (uint32_t i = 0; (block = node_block(owner, i)); i++) {
		struct spot spot = start_of(block);

		if (!spot_is_empty(spot))
			g_array_append_val(pane->choices, spot);
	}
	if (pane->choices->len)
		take_choice(tui, 0, true);
	else
		tui_say(tui, STYLE_PLAIN, "it has no nodes inside");
	graph_pane_reveal(tui);
	pane->wants_middle = pane->mode == SCENE_NEAR;
}

static void open_box(struct tui *tui)
{
	struct graph_pane *pane = tui->graph_pane;
	g_autofree char *selector = spot_selector(tui->cursor);

	pane->wants_sight = true;
	if (pane->mode == SCENE_SCOPES && scene_open(pane->scene, pane->box))
		return;
	if (tui->cursor.node && !node_is_live(tui->cursor.node))
		return;
	if (tui->cursor.node && tui->cursor.node->has_blocks) {
		enter_body(tui, tui->cursor.node);
		return;
	}
	g_autofree char *line = g_strconcat("show ", selector, NULL);

	sheet_fill(&tui->answer, line, text_new(tui_ask(tui, tui->width - 1, "%s", line), 0));
	tui->sheet = &tui->answer;
}

static void close_box(struct tui *tui)
{
	struct graph_pane *pane = tui->graph_pane;
	const struct block *block =
		tui->cursor.node ? tui->cursor.node->block : tui->cursor.value->block;
	g_autofree char *key = request_key(REQUEST_FOLD);

	pane->wants_sight = true;
	if (pane->mode == SCENE_SCOPES) {
		if (!scene_close(pane->scene, pane->box))
			tui_say(tui, STYLE_PLAIN, "nothing is open around it");
	} else if (block && block->owner) {
		cursor_move(tui, (struct spot){ block->owner });
		pane->wants_middle = true;
	} else {
		tui_say(tui, STYLE_PLAIN, "this is in no body; %s folds the scopes", key);
	}
}

static void go_to_box(struct tui *tui, const struct box *box)
{
	if (box)
		cursor_move(tui, scene_spot(tui->graph_pane->scene, box));
}

/* To the box that lies nearest to a page further on, or to the end of the drawing. */
static void turn_page(struct tui *tui, bool downwards)
{
	struct graph_pane *pane = tui->graph_pane;
	const struct canvas *canvas = scene_canvas(pane->scene);
	const struct box *box = pane->box;
	int start = canvas->boxes[box->index].y;

	for (int i = 0; i < pane->area.height; i++) {
		g_autoptr(GPtrArray) boxes = boxes_along(canvas, box, downwards);

		if (!boxes->len ||
		    abs(canvas->boxes[box->index].y - start) > pane->area.height * 2 / 3)
			break;
		box = boxes->pdata[0];
	}
	go_to_box(tui, box);
}

static void change_detail(struct tui *tui, int change)
{
	struct graph_pane *pane = tui->graph_pane;

	pane->detail = CLAMP((int)pane->detail + change, 0, DETAIL_COUNT - 1);
	pane->wants_sight = true;
	tui_say(tui, STYLE_PLAIN, "detail %d of %d: %s", pane->detail + 1, DETAIL_COUNT,
		detail_name(pane->detail));
}

static bool handle_move(struct tui *tui, enum request request)
{
	struct graph_pane *pane = tui->graph_pane;

	switch (request) {
	case REQUEST_DOWN:
	case REQUEST_UP:
		follow_edge(tui, request == REQUEST_DOWN);
		return true;
	case REQUEST_LEFT:
	case REQUEST_RIGHT:
		go_to_box(tui, box_beside(scene_canvas(pane->scene), pane->box,
					  request == REQUEST_LEFT ? -1 : 1));
		return true;
	case REQUEST_PAGE_DOWN:
	case REQUEST_PAGE_UP:
		turn_page(tui, request == REQUEST_PAGE_DOWN);
		return true;
	case REQUEST_OTHER_EDGE:
		take_other_choice(tui);
		return true;
	case REQUEST_OPEN:
		open_box(tui);
		return true;
	case REQUEST_CLOSE:
		close_box(tui);
		return true;
	default:
		return false;
	}
}

static bool handle(struct tui *tui, enum request request)
{
	struct graph_pane *pane = tui->graph_pane;

	switch (request) {
	case REQUEST_FIRST:
	case REQUEST_LAST:
		cursor_jump(tui,
			    (request == REQUEST_FIRST ? first_spot : last_spot)(tui->now.graph));
		return pane->wants_middle = true;
	case REQUEST_FOLD:
		pane->mode = pane->mode == SCENE_NEAR ? SCENE_SCOPES : SCENE_NEAR;
		return pane->wants_middle = true;
	case REQUEST_CENTRE:
		return pane->wants_middle = true;
	case REQUEST_MORE_DETAIL:
	case REQUEST_LESS_DETAIL:
		change_detail(tui, request == REQUEST_MORE_DETAIL ? 1 : -1);
		return true;
	case REQUEST_PAN_DOWN:
	case REQUEST_PAN_UP:
		pane->pan.y += request == REQUEST_PAN_DOWN ? PAN_ROWS : -PAN_ROWS;
		return true;
	case REQUEST_PAN_LEFT:
	case REQUEST_PAN_RIGHT:
		pane->pan.x += request == REQUEST_PAN_RIGHT ? PAN_COLUMNS : -PAN_COLUMNS;
		return true;
	default:
		return pane->box && !spot_is_empty(tui->cursor) && handle_move(tui, request);
	}
}

static void click(struct tui *tui, struct point at)
{
	struct graph_pane *pane = tui->graph_pane;
	const struct canvas *canvas = scene_canvas(pane->scene);
	int index = canvas_cell(canvas, at.x + pane->pan.x, at.y + pane->pan.y)->box;

	if (index >= 0 && canvas->picture->boxes->pdata[index] == pane->box)
		handle(tui, REQUEST_OPEN);
	else if (index >= 0)
		go_to_box(tui, canvas->picture->boxes->pdata[index]);
}

static void handle_mouse(struct tui *tui, struct input input)
{
	struct graph_pane *pane = tui->graph_pane;

	if (input.kind == INPUT_WHEEL) {
		pane->pan.x += PAN_COLUMNS * input.turn.x;
		pane->pan.y += WHEEL_ROWS * input.turn.y;
		return;
	}
	if (input.kind == INPUT_DRAG) {
		pane->pan.x -= input.at.x - pane->grip.x;
		pane->pan.y -= input.at.y - pane->grip.y;
	}
	if (input.kind == INPUT_RELEASE && !pane->is_dragged)
		click(tui, input.at);
	pane->is_dragged = input.kind == INPUT_DRAG;
	pane->grip = input.at;
}

const struct pane graph_pane = {
	.title = "Graph",
	.open = open_pane,
	.close = close_pane,
	.prepare = prepare,
	.paint_remark = paint_remark,
	.paint = paint,
	.handle = handle,
	.handle_mouse = handle_mouse,
};
