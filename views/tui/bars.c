#include "views/tui/bars.h"

#include "views/overview.h"
#include "views/tui/cursor.h"
#include "views/tui/graph_pane.h"
#include "views/tui/marks.h"
#include "views/tui/search.h"
#include "views/tui/survey.h"

#include <inttypes.h>

enum {
	MESSAGE_ROWS = 3
};

struct hint {
	const char *label;
	enum request request, other;
};

#define HINTS(...) ((const struct hint[]){ __VA_ARGS__, { NULL } })

static void paint_message(const struct tui *tui)
{
	int rows = MIN(text_height(tui->message), MESSAGE_ROWS);

	for (int row = 0; row < rows; row++) {
		struct pen pen = { tui->height - 1 - rows + row, 1, tui->width };

		move(pen.y, 0);
		clrtoeol();
		text_paint_row(tui->message, row, &pen);
	}
}

static char *describe_problems(const struct tui *tui)
{
	const struct problems *problems = survey_problems(tui);
	guint errors = problems ? survey_errors(tui) : 0;
	guint warnings = problems ? problems->list->len - errors : 0;

	if (errors && warnings)
		return g_strdup_printf(" %u error%s, %u warning%s ", errors, plural(errors),
				       warnings, plural(warnings));
	if (errors || warnings)
		return g_strdup_printf(" %u %s%s ", errors + warnings, errors ? "error" : "warning",
				       plural(errors + warnings));
	return g_strdup(problems ? " no problems " : " checking ");
}

void paint_status(const struct tui *tui)
{
	const struct graph *graph = tui->now.graph;
	g_autofree char *name = g_path_get_basename(model_path(graph)),
			*problems = describe_problems(tui);
	g_autofree char *size = g_strdup_printf("  %" PRIu64 " node%s%s", graph->n_live_nodes,
						plural((gint64)graph->n_live_nodes),
						tui->now.has_edits ? ", edited" : "");
	g_autofree char *key = request_key(REQUEST_NEXT_PROBLEM);
	g_autofree char *remedy = g_strdup_printf("(press %s) ", key);
	struct pen pen = { tui->height - 2, 0, tui->width, A_REVERSE };

	if (tui->message && text_height(tui->message)) {
		paint_message(tui);
		return;
	}
	if (survey_problems(tui) && survey_problems(tui)->list->len)
		pen_right(&pen, A_NORMAL, remedy);
	pen_right(&pen, A_NORMAL, problems);
	pen_text(&pen, A_NORMAL, " ");
	pen.end -= measure_text(size);
	pen_name(&pen, A_BOLD, name);
	pen.end += measure_text(size);
	pen_text(&pen, A_NORMAL, size);
	pen_fill(&pen, A_NORMAL, " ");
}

/* A hint that does not fit is left out. */
static void paint_some(struct pen *pen, const struct hint *hints)
{
	for (; hints->label; hints++) {
		g_autofree char *key = request_key(hints->request);
		g_autofree char *other = hints->other ? request_key(hints->other) : NULL;
		g_autofree char *keys = g_strjoin("/", key, other, NULL);

		if (pen->x + measure_text(keys) + measure_text(hints->label) + 3 > pen->end)
			continue;
		pen_printf(pen, IN_CYAN | A_BOLD, " %s ", keys);
		pen_printf(pen, A_NORMAL, "%s ", hints->label);
	}
}

static void paint_graph_hints(const struct tui *tui, struct pen *pen)
{
	const struct node *node = tui->cursor.node;

	paint_some(pen, HINTS({ "follow", REQUEST_DOWN, REQUEST_UP }));
	if (graph_pane_fold(tui))
		paint_some(pen, HINTS({ "open", REQUEST_OPEN }, { "close", REQUEST_CLOSE }));
	else if (node && node->has_blocks && node_is_live(node))
		paint_some(pen, HINTS({ "enter", REQUEST_OPEN }));
	else if (node && node->block->owner)
		paint_some(pen, HINTS({ "leave", REQUEST_CLOSE }));
}

static void paint_pane_hints(const struct tui *tui, struct pen *pen)
{
	if (tui->focus == PANE_GRAPH)
		paint_graph_hints(tui, pen);
	else if (tui->focus == PANE_OUTLINE)
		paint_some(pen, HINTS({ "move", REQUEST_DOWN, REQUEST_UP },
				      { "close/open", REQUEST_LEFT, REQUEST_RIGHT }));
	else if (tui->focus == PANE_DETAILS)
		paint_some(pen, HINTS({ "scroll", REQUEST_DOWN, REQUEST_UP },
				      { "zoom", REQUEST_ZOOM }, { "data", REQUEST_PRINT }));
	else if (!tui->now.run_at)
		paint_some(pen, HINTS({ "choose", REQUEST_DOWN, REQUEST_UP },
				      { "go there", REQUEST_OPEN }));
}

static void paint_paused_hints(const struct tui *tui, struct pen *pen)
{
	paint_some(pen, HINTS({ "step", REQUEST_STEP }));
	if (!tui->now.run_at)
		paint_some(pen, HINTS({ "undo", REQUEST_UNDO }));
	paint_some(pen, HINTS({ "next", REQUEST_NEXT }, { "continue", REQUEST_CONTINUE },
			      { "abort", REQUEST_ABORT }, { "break", REQUEST_BREAKPOINT }));
}

/* The most needed come first, since a narrow screen has room for only a few. */
void paint_hints(const struct tui *tui)
{
	const struct hint *always = HINTS({ "help", REQUEST_HELP }, { "quit", REQUEST_LEAVE });
	struct pen pen = { tui->height - 1, 0, tui->width };
	struct pen last = { pen.y, pen.end - (int)strlen(" ? help  q quit "), pen.end };

	if (tui->sheet) {
		paint_some(&pen,
			   HINTS({ "close", REQUEST_LEAVE }, { "scroll", REQUEST_DOWN, REQUEST_UP },
				 { "page", REQUEST_PAGE_DOWN, REQUEST_PAGE_UP },
				 { "sideways", REQUEST_LEFT, REQUEST_RIGHT },
				 { "command", REQUEST_COMMAND }));
		return;
	}
	pen.end = last.x;
	paint_some(&last, always);
	if (tui->is_zoomed)
		paint_some(&pen, HINTS({ "unzoom", REQUEST_ZOOM }));
	if (tui->now.paused_in)
		paint_paused_hints(tui, &pen);
	paint_pane_hints(tui, &pen);
	if (!tui->now.paused_in && marks_are_shown(tui))
		paint_some(&pen, HINTS({ "unmark", REQUEST_CANCEL }));
	if (search_matches(tui))
		paint_some(&pen, HINTS({ "match", REQUEST_NEXT_MATCH, REQUEST_PREVIOUS_MATCH }));
	paint_some(&pen, HINTS({ "search", REQUEST_SEARCH }, { "pane", REQUEST_NEXT_PANE }));
	if (!tui->now.paused_in && tui->now.history->changes->len)
		paint_some(&pen, HINTS({ "undo/redo", REQUEST_UNDO, REQUEST_REDO }));
	paint_some(&pen, HINTS({ "fold", REQUEST_FOLD }, { "command", REQUEST_COMMAND },
			       { "links", REQUEST_LINKS },
			       { "detail", REQUEST_MORE_DETAIL, REQUEST_LESS_DETAIL },
			       { "back/forward", REQUEST_BACK, REQUEST_FORWARD },
			       { "pan", REQUEST_PAN_DOWN, REQUEST_PAN_UP }));
}

void paint_typed_line(const struct tui *tui)
{
	struct pen pen = { tui->height - 1, 0, tui->width };
	const char *text = tui->line.text;
	g_autofree char *before = g_strndup(text, tui->line.point);
	int column = measure_text(before);

	pen_text(&pen, A_BOLD, tui->line.prompt);
	for (size_t size; column > 0 && pen.x + column > pen.end - 3; text += size)
		column -= measure_character(text, &size);
	column += pen.x;
	pen_text(&pen, A_NORMAL, text);
	if (!*tui->line.text && tui->typing == TYPING_SEARCH)
		pen_text(&pen, A_DIM, " part of a name, or a selector such as op:Conv");
	move(pen.y, MIN(column, pen.end - 1));
}
