/* The commands of the history with their rewrites, or where a paused run stands. */
#include "views/spell.h"
#include "views/tui/commands.h"
#include "views/tui/graph_paint.h"
#include "views/tui/marks.h"

#include <inttypes.h>

/* A row stands for the state after it. Row 0 is the graph as loaded. */
struct timeline_pane {
	int chosen, present;
	GArray *shown; /* the row on each line of the screen */
};

/* Where a row is: at a change's heading if `done` is 0, or else after that rewrite. */
struct moment {
	const struct change *change; /* NULL for row 0 */
	guint number, done;
	uint64_t rewrites; /* of all changes, that are then in force */
};

static void open_pane(struct tui *tui)
{
	tui->timeline_pane = g_new0(struct timeline_pane, 1);
	tui->timeline_pane->shown = g_array_new(false, false, sizeof(int));
}

static void close_pane(struct tui *tui)
{
	g_array_unref(tui->timeline_pane->shown);
	g_clear_pointer(&tui->timeline_pane, g_free);
}

/* An edit is its own one rewrite, and so has only a heading. */
static int count_rows(const struct history *history, const struct change *change)
{
	return 1 + (change->runs->len ? (int)change_n_listed(history, change) : 0);
}

static int rows_up_to(const struct history *history, guint number)
{
	int rows = 1;

	for (guint i = 1; i <= number; i++)
		rows += count_rows(history, history_numbered(history, i));
	return rows;
}

static int last_row(const struct history *history)
{
	return rows_up_to(history, history_n_listed(history)) - 1;
}

static int present_row(const struct history *history)
{
	guint number = history->done + !!history->open;
	const struct change *change = number ? history_numbered(history, number) : NULL;

	return change ? rows_up_to(history, number - 1) +
				(change->runs->len ? (int)change->done : 0)
		      : 0;
}

static struct moment moment_of(const struct history *history, int row)
{
	struct moment moment = { 0 };

	while (row > 0) {
		moment.change = history_numbered(history, ++moment.number);
		int rows = MIN(row, count_rows(history, moment.change));

		moment.done = rows - 1;
		moment.rewrites += moment.change->runs->len ? moment.done : 1;
		row -= rows;
	}
	return moment;
}

static void prepare(struct tui *tui)
{
	struct timeline_pane *pane = tui->timeline_pane;
	int present = present_row(tui->now.history);

	if (present != pane->present || tui->focus != PANE_TIMELINE)
		pane->chosen = present;
	pane->present = present;
	pane->chosen = CLAMP(pane->chosen, 0, last_row(tui->now.history));
}

static void paint_heading(struct moment moment, attr_t look, struct pen *pen)
{
	const struct change *change = moment.change;

	pen_printf(pen, A_DIM, "%u  ", moment.number);
	pen_text(pen, look | A_BOLD, change->command);
	if (change->runs->len)
		pen_printf(pen, A_DIM, "  %u rewrite%s,", change->rewrites->len,
			   plural(change->rewrites->len));
	pen_printf(pen, A_DIM, " %s%" PRIu64 " -> %" PRIu64 " nodes", change->runs->len ? "" : " ",
		   change->nodes_before, change->nodes_after);
}

static void paint_rewrite(struct moment moment, attr_t look, struct pen *pen)
{
	const struct rewrite *rewrite = change_rewrite(moment.change, moment.done - 1);
	guint run = change_run_of(moment.change, moment.done - 1);

	pen_printf(pen, A_DIM, "%u.%u  ", moment.number, moment.done);
	if (run < moment.change->runs->len)
		pen_printf(pen, look | IN_CYAN, "%s  ", change_run(moment.change, run)->name);
	if (rewrite->node && rewrite->node->op != OP_RETURN)
		pen_printf(pen, look, "@%u %s: ", rewrite->node->id, rewrite->node->type->name);
	pen_text(pen, look, rewrite->reason);
}

static void paint_row(struct tui *tui, int row, struct pen pen)
{
	const struct timeline_pane *pane = tui->timeline_pane;
	struct moment moment = moment_of(tui->now.history, row);
	attr_t look = row > pane->present ? A_DIM : A_NORMAL;

	pen.ground = tui->focus == PANE_TIMELINE && row == pane->chosen ? A_REVERSE : 0;
	pen_text(&pen, IN_GREEN | A_BOLD, row == pane->present ? glyph(GLYPH_CURRENT) : " ");
	pen_text(&pen, A_NORMAL, " ");
	if (!moment.change)
		pen_text(&pen, A_NORMAL, "as loaded");
	else if (!moment.done)
		paint_heading(moment, look, &pen);
	else
		paint_rewrite(moment, look, &pen);
	pen_fill(&pen, A_NORMAL, " ");
}

/* What the last step did stands below the present row. */
static void paint_history(struct tui *tui, struct rect area)
{
	struct timeline_pane *pane = tui->timeline_pane;
	const struct text *diff = marks_diff(tui);
	int last = last_row(tui->now.history);
	int lines =
		diff ? CLAMP(area.height - 1 - (pane->present < last), 0, text_height(diff)) : 0;
	int room = area.height - lines;
	int row = CLAMP(pane->chosen - (room - 1) / 2, 0, MAX(last + 1 - room, 0));

	for (g_array_set_size(pane->shown, 0); row <= last && (int)pane->shown->len < area.height;
	     row++) {
		paint_row(tui, row, pen_on(area, (int)pane->shown->len));
		g_array_append_val(pane->shown, row);
		for (int i = 0;
		     row == pane->present && i < lines && (int)pane->shown->len < area.height;
		     i++) {
			struct pen pen = pen_on(area, (int)pane->shown->len);

			pen.x += 4;
			if (i + 1 == lines && lines < text_height(diff)) {
				g_autofree char *more =
					g_strdup_printf("  and %d more", text_height(diff) - lines);

				pen_right(&pen, A_DIM, more);
			}
			text_paint_row(diff, i, &pen);
			g_array_append_val(pane->shown, row);
		}
	}
}

/* What the last step has computed, and then the nodes to come. */
static void paint_run(struct tui *tui, struct rect area)
{
	const struct node *node = tui->now.run_at;
	const struct text *news = tui->run_news;
	int lines = news ? MIN(text_height(news), area.height / 2) : 0;
	attr_t look = A_NORMAL;

	for (int row = 0; row < lines; row++) {
		struct pen pen = pen_on(area, row);

		pen.x += 2;
		text_paint_row(news, text_height(news) - lines + row, &pen);
	}
	for (int row = lines; node && row < area.height; row++, node = node->next) {
		struct pen pen = pen_on(area, row);

		paint_node_sign(tui, node, &pen);
		pen_printf(&pen, A_DIM, " @%u  ", node->id);
		pen_printf(&pen, look | family_look(node_traits(node)->family), "%s  ",
			   node->type->name);
		pen_name(&pen, node == tui->now.run_at ? A_BOLD : look, node_title(node));
		look = node == tui->now.run_at ? A_DIM : look;
	}
}

static void paint(struct tui *tui, struct rect area)
{
	(tui->now.run_at ? paint_run : paint_history)(tui, area);
}

static void paint_remark(struct tui *tui, struct pen *pen)
{
	const struct change *change = tui->now.history->open;
	g_autofree char *pass = request_key(REQUEST_START_PASS);
	g_autofree char *run = request_key(REQUEST_START_RUN);

	if (tui->now.run_at)
		pen_printf(pen, IN_YELLOW, "run paused at @%u ", tui->now.run_at->id);
	else if (change)
		pen_printf(pen, IN_YELLOW, "%s paused, %u of %u done ", tui->now.paused_in,
			   change->done, change->rewrites->len);
	else if (!tui->now.history->changes->len)
		pen_printf(pen, A_DIM, "%s steps through a pass, %s through a run ", pass, run);
}

static void go_to_chosen(struct tui *tui)
{
	const struct history *history = tui->now.history;
	uint64_t from = moment_of(history, tui->timeline_pane->present).rewrites;
	uint64_t to = moment_of(history, tui->timeline_pane->chosen).rewrites;

	if (to != from)
		tui_run_for_key(tui, "%s --rewrites %" PRIu64, to < from ? "undo" : "redo",
				MAX(to, from) - MIN(to, from));
}

static bool handle(struct tui *tui, enum request request)
{
	int rows =
		request_rows(request, tui->areas[PANE_TIMELINE].height, last_row(tui->now.history));

	if (tui->now.run_at)
		return false;
	tui->timeline_pane->chosen += rows;
	if (request == REQUEST_OPEN)
		go_to_chosen(tui);
	if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		tui_run_for_key(tui, "%s --rewrites", request == REQUEST_LEFT ? "undo" : "redo");
	return rows || request == REQUEST_OPEN || request == REQUEST_LEFT ||
	       request == REQUEST_RIGHT;
}

static void handle_mouse(struct tui *tui, struct input input)
{
	struct timeline_pane *pane = tui->timeline_pane;

	tui->focus = PANE_TIMELINE;
	pane->chosen += input.turn.y;
	if (input.kind != INPUT_PRESS || tui->now.run_at || input.at.y >= (int)pane->shown->len)
		return;
	if (pane->chosen == g_array_index(pane->shown, int, input.at.y))
		go_to_chosen(tui);
	else
		pane->chosen = g_array_index(pane->shown, int, input.at.y);
}

const struct pane timeline_pane = {
	.title = "Timeline",
	.open = open_pane,
	.close = close_pane,
	.prepare = prepare,
	.paint_remark = paint_remark,
	.paint = paint,
	.handle = handle,
	.handle_mouse = handle_mouse,
};
