#include "views/tui/tui.h"

#include "views/tui/busy.h"
#include "views/tui/commands.h"
#include "views/tui/details_pane.h"
#include "views/tui/outline_pane.h"
#include "views/tui/requests.h"
#include "views/tui/screen.h"
#include "views/tui/search.h"
#include "views/tui/terminal.h"
#include "views/tui/typing.h"

enum {
	PAUSE_MS = 120,
	SMALL_GRAPH =
		1500, /* nodes; its chores are done before the frame, which then never changes */
};

static const struct chore *const chores[] = { &search_chore,   &matches_chore, &outline_chore,
					      &problems_chore, &costs_chore,   &links_chore,
					      &data_chore };

struct tui *tui_new(struct host host)
{
	struct tui *tui = g_new0(struct tui, 1);

	tui->host = host;
	return tui;
}

static const struct chore *next_chore(const struct tui *tui, bool only_quick)
{
	for (size_t i = 0; i < G_N_ELEMENTS(chores) && !screen_is_too_small(tui); i++)
		if (!(only_quick && chores[i]->may_be_slow) && chores[i]->is_due(tui))
			return chores[i];
	return NULL;
}

static void prepare_panes(struct tui *tui)
{
	screen_lay_out(tui);
	for (int id = 0; id < PANE_COUNT; id++)
		panes[id]->prepare(tui);
}

/* A Ctrl-C that ended a command is not to end this too. */
static void prepare(struct tui *tui)
{
	const struct chore *chore;

	interrupted = false;
	if (screen_is_too_small(tui) || tui->is_leaving)
		return;
	prepare_panes(tui);
	while (tui->now.graph->n_live_nodes <= SMALL_GRAPH && !interrupted &&
	       (chore = next_chore(tui, true))) {
		chore->run(tui);
		prepare_panes(tui);
	}
}

static bool asks_to_leave(struct input input)
{
	return input.kind == INPUT_KEY && request_of_key(input.key) == REQUEST_LEAVE;
}

static void note_size(struct tui *tui)
{
	tui->width = COLS;
	tui->height = LINES;
}

static void take_turn(struct tui *tui, struct input input)
{
	note_size(tui);
	busy_begin(tui->busy, BUSY_WORK);
	if (screen_is_too_small(tui) && asks_to_leave(input))
		tui_leave(tui);
	else if (!screen_is_too_small(tui) && input.kind != INPUT_NONE)
		tui_take_input(tui, input);
	prepare(tui);
	busy_end(tui->busy);
	if (tui->is_stale)
		terminal_reset();
	tui->is_stale = false;
	if (!tui->is_leaving)
		screen_paint(tui);
}

/* Only the first chore after a key waits for a pause. */
static struct input do_chores_until_input(struct tui *tui)
{
	for (bool has_paused = false;;) {
		const struct chore *chore = next_chore(tui, false);
		int patience = !chore ? -1 : chore->is_urgent || has_paused ? 0 : PAUSE_MS;
		struct input input = input_read(patience);

		if (input.kind != INPUT_NONE || terminal_is_behind())
			return input;
		if (!chore)
			continue;
		busy_begin(tui->busy, BUSY_CHORE);
		chore->run(tui);
		bool is_done = busy_end(tui->busy);

		if (is_done)
			take_turn(tui, input);
		has_paused = is_done && !chore->is_urgent;
	}
}

bool tui_run(struct tui *tui, GError **err)
{
	if (!canvas_can_draw(err) || !terminal_open(err))
		return false;
	input_start();
	paint_start();
	tui->busy = busy_new();
	note_size(tui);
	tui->is_leaving = false;
	tui->sheet = NULL;
	g_clear_pointer(&tui->message, text_free);
	tui_follow(tui, true);
	take_turn(tui, (struct input){ INPUT_NONE });
	while (!tui->is_leaving) {
		struct input input = do_chores_until_input(tui);

		if (terminal_catch_up())
			take_turn(tui, (struct input){ INPUT_NONE });
		if (input.kind == INPUT_END)
			break;
		/* Only the line editor knows a Meta key. Elsewhere these are two that came fast. */
		if (input.with_meta && !tui->typing)
			take_turn(tui, (struct input){ INPUT_KEY, ESCAPE_KEY });
		if (input.kind != INPUT_NONE)
			take_turn(tui, input);
	}
	if (tui->typing)
		typing_cancel(tui);
	g_clear_pointer(&tui->busy, busy_free);
	terminal_close();
	return true;
}

bool tui_confirm(struct tui *tui, const char *question)
{
	struct input input;

	busy_end(tui->busy);
	do {
		terminal_catch_up();
		screen_paint_question(question);
		input = input_read(-1);
	} while (input.kind != INPUT_END && input.kind != INPUT_INTERRUPT &&
		 !(input.kind == INPUT_KEY && input.key && input.key <= 'y' &&
		   strchr("yYnN\033", input.key)));
	note_size(tui);
	busy_begin(tui->busy, BUSY_WORK);
	return input.kind == INPUT_END || input.key == 'y' || input.key == 'Y';
}

void tui_lend_terminal(struct tui *tui)
{
	busy_end(tui->busy);
	terminal_lend();
}

void tui_reclaim_terminal(struct tui *tui)
{
	bool was_interrupted = interrupted;

	terminal_reclaim();
	note_size(tui);
	busy_begin(tui->busy, BUSY_WORK);
	interrupted = was_interrupted;
}
