#include "views/tui/typing.h"

#include "views/tui/commands.h"
#include "views/tui/screen.h"
#include "views/tui/search.h"
#include "views/tui/terminal.h"
#include "views/words.h"

enum {
	MOST_OFFERS = 500
};

void typing_start(struct tui *tui, enum typing typing, const char *text)
{
	tui->typing = typing;
	tui->line = tui->host.start_line(tui->host.data, text, typing == TYPING_SEARCH);
	if (typing == TYPING_SEARCH)
		search_begin(tui);
}

static void close_offers(struct tui *tui)
{
	if (tui->sheet == &tui->offers)
		tui->sheet = NULL;
}

static void finish(struct tui *tui, bool accepted)
{
	g_autofree char *text = g_strdup(tui->line.text);
	bool is_search = tui->typing == TYPING_SEARCH;

	tui->host.end_line(tui->host.data);
	close_offers(tui);
	if (is_search)
		search_end(tui, accepted);
	tui->typing = TYPING_NOTHING;
	if (!is_search && accepted && *g_strchug(text))
		tui_run_typed(tui, text);
}

void typing_cancel(struct tui *tui)
{
	finish(tui, false);
}

static void list_offers(struct tui *tui, char **offers)
{
	GString *bytes = g_string_new(NULL);
	struct out out = out_to_string(bytes, tui->width - 1);
	guint count = g_strv_length(offers), shown = MIN(count, MOST_OFFERS);
	g_autofree char *title = g_strdup_printf("%u completions", count);
	int column = 0;

	for (guint i = 0; i < shown; i++)
		column = MAX(column, text_width(offers[i]) + 2);
	for (guint i = 0; i < shown; i++) {
		out_pad(&out, (out.column + column - 1) / column * column);
		out_text(&out, STYLE_PLAIN, offers[i]);
		if (i + 1 == shown || (out.column / column + 2) * column > out.width)
			out_newline(&out);
	}
	fclose(out.stream);
	sheet_fill(&tui->offers, title, text_new(bytes, 0));
	tui->sheet = &tui->offers;
}

/* How far the key moves through the matches of a search. */
static int matches_on(const struct tui *tui, int key)
{
	if (key == CONTROL_KEY('n') || key == CONTROL_KEY('p'))
		return key == CONTROL_KEY('n') ? 1 : -1;
	if (key == FUNCTION_KEY(KEY_HOME) || key == FUNCTION_KEY(KEY_END) || key < FUNCTION_KEY(0))
		return 0;
	return request_rows(request_of_key(key), tui->areas[PANE_OUTLINE].height, 0);
}

void typing_take_key(struct tui *tui, struct input input)
{
	bool is_search = tui->typing == TYPING_SEARCH;
	bool turns_page =
		input.key == FUNCTION_KEY(KEY_NPAGE) || input.key == FUNCTION_KEY(KEY_PPAGE);
	bool erases = request_of_key(input.key) == REQUEST_CLOSE || input.key == CONTROL_KEY('d');
	g_autofree char *bytes = input_bytes(input);

	if (input.key == ESCAPE_KEY || (erases && !*tui->line.text)) {
		finish(tui, false);
	} else if (input.key == CONTROL_KEY('l')) {
		tui->is_stale = true;
	} else if (turns_page && tui->sheet) {
		text_scroll(tui->sheet->text, request_of_key(input.key), screen_sheet_area(tui));
	} else if (is_search && matches_on(tui, input.key)) {
		search_advance(tui, matches_on(tui, input.key));
	} else {
		close_offers(tui);
		tui->line = tui->host.edit_line(tui->host.data, bytes);
		/* All that the editor writes is its bell. */
		g_string_free(terminal_take_output(), true);
		if (tui->line.offers)
			list_offers(tui, tui->line.offers);
		if (is_search)
			search_set_text(tui, tui->line.text);
		if (tui->line.is_finished)
			finish(tui, true);
	}
}
