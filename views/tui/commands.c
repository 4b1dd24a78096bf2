#include "views/tui/commands.h"

#include "views/tui/busy.h"
#include "views/tui/cursor.h"
#include "views/tui/graph_pane.h"
#include "views/tui/marks.h"
#include "views/tui/search.h"
#include "views/tui/survey.h"
#include "views/tui/terminal.h"
#include "views/tui/tui.h"

enum {
	SHORT_ANSWER = 400
};

static void open_model(struct tui *tui)
{
	cursor_open(tui);
	survey_open(tui);
	marks_open(tui);
	search_open(tui);
	for (int i = 0; i < PANE_COUNT; i++)
		panes[i]->open(tui);
	tui->version++;
}

void tui_drop_model(struct tui *tui)
{
	if (!tui->trail)
		return;
	for (int i = 0; i < PANE_COUNT; i++)
		panes[i]->close(tui);
	search_close(tui);
	marks_close(tui);
	survey_close(tui);
	cursor_close(tui);
	tui->now = (struct standing){ 0 };
}

/* What the paused pass has in hand for its next rewrite; may be NULL. */
static const struct node *upcoming_node(const struct history *history)
{
	const struct change *change = history->open;
	const struct node *node = change && change->done < change->rewrites->len
					  ? change_rewrite(change, change->done)->node
					  : NULL;

	return node && node->op != OP_RETURN && node_is_live(node) ? node : NULL;
}

void tui_follow(struct tui *tui, bool facts_may_differ)
{
	struct standing before = tui->now;
	bool was_interrupted = interrupted;

	interrupted = false;
	tui->now = tui->host.standing(tui->host.data);
	tui->commands++;
	if (!tui->trail)
		open_model(tui);
	bool has_moved = marks_follow_history(tui);

	if (has_moved && (tui->now.history->open || !spot_is_empty(marks_heart(tui))))
		graph_pane_expect_rewrites(tui);
	scene_set_profile(graph_pane_scene(tui), tui->now.profile);
	facts_may_differ |= tui->now.profile_serial != before.profile_serial;
	if (has_moved || facts_may_differ)
		tui->version++;
	if (facts_may_differ)
		scene_refresh(graph_pane_scene(tui));
	if (!spot_is_empty(tui->now.answer))
		cursor_jump(tui, tui->now.answer);
	else if (tui->now.run_at && tui->now.run_at != before.run_at)
		cursor_jump(tui, (struct spot){ tui->now.run_at });
	else if (has_moved && !spot_is_empty(marks_heart(tui)))
		cursor_jump(tui, marks_heart(tui));
	else if (has_moved || !before.paused_in)
		cursor_jump(tui, (struct spot){ upcoming_node(tui->now.history) });
	cursor_mend(tui);
	if (has_moved && spot_is_empty(marks_heart(tui)))
		cursor_leave_removed(tui);
	tui->is_leaving |= tui->now.quitting;
	interrupted |= was_interrupted;
}

static void set_message(struct tui *tui, GString *bytes)
{
	g_clear_pointer(&tui->message, text_free);
	tui->message = text_new(bytes, tui->width - 1);
}

void tui_say(struct tui *tui, enum style style, const char *format, ...)
{
	GString *bytes = g_string_new(NULL);
	struct out out = out_to_string(bytes, tui->width);
	bool was_interrupted = interrupted;
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	interrupted = false;
	out_text(&out, style, text);
	interrupted |= was_interrupted;
	fclose(out.stream);
	set_message(tui, bytes);
}

void sheet_fill(struct sheet *sheet, const char *title, struct text *text)
{
	g_clear_pointer(&sheet->text, text_free);
	g_free(sheet->title);
	sheet->title = g_strdup(title);
	sheet->text = text;
}

/* The last line that is not indented: where a command has stopped, or its summary. */
static const char *find_gist(const GString *answer)
{
	const char *gist = answer->str;

	for (const char *at = gist; (at = strchr(at, '\n')) && *++at;)
		if (*at != ' ')
			gist = at;
	return gist;
}

/* One column is left for the scroll bar. */
static GString *run_captured(struct tui *tui, const char *line, enum line_origin origin)
{
	const struct node *run_was_at = tui->now.run_at;

	busy_label(tui->busy, line);
	tui->host.run(tui->host.data, line, origin, tui->width - 1);
	GString *answer = terminal_take_output();

	tui_follow(tui, origin == LINE_TYPED);
	if (tui->now.run_at != run_was_at) {
		g_clear_pointer(&tui->run_news, text_free);
		tui->run_news =
			text_new(g_string_new_len(answer->str, find_gist(answer) - answer->str), 0);
	}
	return answer;
}

void tui_run_typed(struct tui *tui, const char *line)
{
	g_autoptr(GString) answer = run_captured(tui, line, LINE_TYPED);
	bool is_short = answer->len < SHORT_ANSWER &&
			strchrnul(answer->str, '\n') + 1 >= answer->str + answer->len;

	/* The program at the end of a pipe may have used the terminal. */
	tui->is_stale |= strchr(line, '|') != NULL;
	tui->sheet = is_short ? NULL : &tui->answer;
	if (is_short)
		set_message(tui, g_string_new(answer->str));
	if (answer->len)
		sheet_fill(&tui->answer, line, text_new(g_steal_pointer(&answer), 0));
}

void tui_run_for_key(struct tui *tui, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *line = g_strdup_vprintf(format, args);
	va_end(args);
	GString *answer = run_captured(tui, line, LINE_FROM_KEY);
	const char *gist = find_gist(answer);

	set_message(tui, g_string_new_len(gist, strchrnul(gist, '\n') - gist));
	sheet_fill(&tui->answer, line, text_new(answer, 0));
}

GString *tui_ask(struct tui *tui, int width, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *line = g_strdup_vprintf(format, args);
	va_end(args);
	tui->host.run(tui->host.data, line, LINE_QUESTION, width);
	return terminal_take_output();
}
