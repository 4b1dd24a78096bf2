#include "views/tui/screen.h"

#include "views/tui/bars.h"
#include "views/tui/terminal.h"

enum {
	BAR_ROWS = 2,
	THREE_COLUMNS = 140, /* from this width on, the outline has a column of its own */
};

const struct pane *const panes[PANE_COUNT] = { &graph_pane, &outline_pane, &details_pane,
					       &timeline_pane };

bool screen_is_too_small(const struct tui *tui)
{
	return tui->width < MIN_COLUMNS || tui->height < MIN_ROWS;
}

/* From the whole of a pane to what lies below its title. */
static struct rect body(int x, int y, int width, int height)
{
	return (struct rect){ x, y + 1, width, height - 1 };
}

/* With its title, which is all there is until something has happened. */
static int timeline_height(const struct tui *tui)
{
	if (tui->focus == PANE_TIMELINE)
		return MAX(tui->height / 3, 5);
	if (!tui->now.paused_in && !tui->now.history->changes->len)
		return 1;
	return CLAMP(tui->height / 5 + 1, 4, 12);
}

void screen_lay_out(struct tui *tui)
{
	int width = tui->width, rows = tui->height - BAR_ROWS, upper = rows - timeline_height(tui);
	bool lists = tui->focus == PANE_OUTLINE || tui->typing == TYPING_SEARCH;
	struct rect *areas = tui->areas;

	memset(tui->areas, 0, sizeof(tui->areas));
	if (tui->is_zoomed) {
		areas[tui->focus] = body(0, 0, width, rows);
		return;
	}
	areas[PANE_TIMELINE] = body(0, upper, width, rows - upper);
	if (width >= THREE_COLUMNS) {
		int left = CLAMP(width / 5, 30, 50), right = CLAMP(width * 3 / 10, 40, 72);

		areas[PANE_OUTLINE] = body(0, 0, left, upper);
		areas[PANE_GRAPH] = body(left + 1, 0, width - left - right - 2, upper);
		areas[PANE_DETAILS] = body(width - right, 0, right, upper);
		return;
	}
	int side = width * 2 / 5;
	int split = lists ? upper * 3 / 5 : tui->focus == PANE_DETAILS ? 2 : MAX(upper / 3, 3);

	areas[PANE_GRAPH] = body(0, 0, width - side - 1, upper);
	areas[PANE_OUTLINE] = body(width - side, 0, side, split);
	areas[PANE_DETAILS] = body(width - side, split, side, upper - split);
}

struct rect screen_sheet_area(const struct tui *tui)
{
	int rows = tui->height - BAR_ROWS;
	int height =
		MIN(text_height(tui->sheet->text) + 1, tui->sheet->is_tall ? rows : rows * 3 / 4);

	return body(0, rows - height, tui->width, height);
}

/* The pen is left after the title, and the rule goes on under what it will write. */
static struct pen paint_title(struct rect area, const char *title, bool has_focus)
{
	const char *rule = glyph(has_focus ? GLYPH_FOCUS : GLYPH_ACROSS);
	attr_t look = has_focus ? IN_CYAN : A_DIM;
	struct pen pen = pen_on(area, -1);

	pen_fill(&pen, look, rule);
	pen = pen_on(area, -1);
	pen.x++;
	pen_printf(&pen, has_focus ? IN_CYAN | A_BOLD : A_BOLD, " %s ", title);
	return pen;
}

static void paint_pane(struct tui *tui, enum pane_id id)
{
	struct rect area = tui->areas[id];
	struct pen pen = paint_title(area, panes[id]->title, tui->focus == id && !tui->sheet);

	if (panes[id]->paint_remark)
		panes[id]->paint_remark(tui, &pen);
	for (int y = area.y - 1; area.x && y < area.y + area.height; y++)
		pen_text(&(struct pen){ y, area.x - 1, area.x }, A_DIM, glyph(GLYPH_UPRIGHT));
	if (area.height > 0)
		panes[id]->paint(tui, area);
}

static void paint_sheet(struct tui *tui)
{
	struct rect area = screen_sheet_area(tui);
	struct text *text = tui->sheet->text;
	struct pen title = paint_title(area, tui->sheet->title, true);

	for (int row = 0; row < area.height; row++) {
		struct pen pen = pen_on(area, row);

		pen_fill(&pen, A_NORMAL, " ");
	}
	text_paint(text, area);
	g_autofree char *place = g_strdup_printf(" lines %d-%d of %d ", text->scroll.y + 1,
						 text->scroll.y + area.height, text_height(text));

	title.end--;
	if (text_height(text) > area.height)
		pen_right(&title, A_DIM, place);
}

static void paint_too_small(const struct tui *tui)
{
	g_autoptr(GString) words = g_string_new(NULL);

	g_string_printf(words, "The terminal is too small: it is %dx%d, and the view needs %dx%d.",
			tui->width, tui->height, MIN_COLUMNS, MIN_ROWS);
	g_autoptr(Text) text = text_new(g_steal_pointer(&words), tui->width);

	text_paint(text, (struct rect){ 0, 0, tui->width, tui->height });
}

void screen_paint(struct tui *tui)
{
	bool is_too_small = screen_is_too_small(tui);

	erase();
	paint_set_colour(tui->now.takes_colour);
	for (int id = 0; id < PANE_COUNT && !is_too_small; id++)
		if (tui->areas[id].width)
			paint_pane(tui, id);
	if (is_too_small) {
		paint_too_small(tui);
	} else {
		if (tui->sheet)
			paint_sheet(tui);
		paint_status(tui);
		(tui->typing ? paint_typed_line : paint_hints)(tui);
	}
	curs_set(tui->typing && !is_too_small);
	refresh();
}

void screen_paint_question(const char *question)
{
	g_autoptr(Text) text = text_new(g_string_new(question), COLS - 1);

	for (int row = 0; row < text_height(text); row++) {
		struct pen pen = { LINES - text_height(text) + row, 0, COLS, A_BOLD };

		move(pen.y, 0);
		clrtoeol();
		text_paint_row(text, row, &pen);
	}
	curs_set(1);
	refresh();
}
