#include "views/tui/requests.h"

#include "ir/graph/torch.h"
#include "views/tui/commands.h"
#include "views/tui/cursor.h"
#include "views/tui/details_pane.h"
#include "views/tui/graph_pane.h"
#include "views/tui/marks.h"
#include "views/tui/screen.h"
#include "views/tui/search.h"
#include "views/tui/survey.h"
#include "views/tui/typing.h"

static const char *command_of(enum request request)
{
	switch (request) {
	case REQUEST_STEP:
		return "step";
	case REQUEST_NEXT:
		return "next";
	case REQUEST_CONTINUE:
		return "continue";
	case REQUEST_ABORT:
		return "abort";
	case REQUEST_UNDO:
		return "undo";
	case REQUEST_REDO:
		return "redo";
	case REQUEST_UNDO_REWRITE:
		return "undo --rewrites";
	case REQUEST_REDO_REWRITE:
		return "redo --rewrites";
	case REQUEST_QUIT:
		return "quit";
	default:
		return NULL;
	}
}

static void open_help(struct tui *tui)
{
	GString *bytes = g_string_new(NULL);
	struct out out = out_to_string(bytes, tui->width - 1);

	view_keys(&out);
	fclose(out.stream);
	sheet_fill(&tui->help, "Keys", text_new(bytes, 0));
	tui->help.is_tall = true;
	tui->sheet = &tui->help;
}

static void toggle_breakpoint(struct tui *tui)
{
	g_autofree char *selector = tui->cursor.node ? spot_selector(tui->cursor) : NULL;
	unsigned number = selector ? tui->host.breakpoint_named(tui->host.data, selector) : 0;

	if (!selector) {
		tui_say(tui, STYLE_PLAIN, "a breakpoint needs the cursor on a node");
	} else if (number) {
		tui_run_for_key(tui, "delete %u", number);
		tui_say(tui, STYLE_PLAIN, "deleted breakpoint %u", number);
	} else {
		tui_run_for_key(tui, "break %s", selector);
	}
}

static void offer_command(struct tui *tui, const char *line, const char *advice)
{
	typing_start(tui, TYPING_COMMAND, line);
	tui_say(tui, STYLE_PLAIN, "%s", advice);
}

static void retrace(struct tui *tui, int direction)
{
	if (cursor_retrace(tui, direction))
		graph_pane_reveal(tui);
	else
		tui_say(tui, STYLE_PLAIN, "there is no %s place",
			direction < 0 ? "earlier" : "later");
}

static void cancel(struct tui *tui)
{
	bool had_search = search_clear(tui);

	if (marks_clear(tui) || had_search)
		return;
	tui->is_zoomed = false;
	tui->focus = PANE_GRAPH;
}

static bool handle_finding(struct tui *tui, enum request request, int key)
{
	if (request == REQUEST_SEARCH)
		typing_start(tui, TYPING_SEARCH, "");
	else if (request == REQUEST_NEXT_MATCH || request == REQUEST_PREVIOUS_MATCH)
		search_advance(tui, request == REQUEST_NEXT_MATCH ? 1 : -1);
	else if (request == REQUEST_NEXT_PROBLEM || request == REQUEST_PREVIOUS_PROBLEM)
		survey_visit_problem(tui, request == REQUEST_NEXT_PROBLEM ? 1 : -1);
	else if (request == REQUEST_BACK || request == REQUEST_FORWARD)
		retrace(tui, request == REQUEST_BACK ? -1 : 1);
	else if (request == REQUEST_INPUT)
		graph_pane_go_to_input(tui, key - '0');
	else if (request == REQUEST_LINKS)
		marks_cycle_links(tui);
	else if (request == REQUEST_PRINT)
		details_compute(tui);
	else
		return false;
	return true;
}

/* TorchScript as it is stored gives other passes little to work on. */
static void offer_pass(struct tui *tui)
{
	const struct graph *graph = tui->now.graph;

	offer_command(tui,
		      graph_is_torch(graph) && graph_has_op(graph, OP_PRIM_CALL)
			      ? "pass --step prepare"
			      : "pass --step simplify",
		      "Enter starts it. For another pass: Ctrl-W, then Tab.");
}

/* An offer would take the further steps of someone who has just stepped past the end. */
static void say_how_to_start(struct tui *tui)
{
	g_autofree char *pass = request_key(REQUEST_START_PASS),
			*run = request_key(REQUEST_START_RUN);

	tui_say(tui, STYLE_PLAIN, "nothing is paused; %s starts a pass, and %s a run", pass, run);
}

static bool handle_commanding(struct tui *tui, enum request request)
{
	if (request == REQUEST_START_PASS)
		offer_pass(tui);
	else if (request == REQUEST_STEP && !tui->now.paused_in)
		say_how_to_start(tui);
	else if (request == REQUEST_START_RUN)
		offer_command(tui, "run --step ",
			      "Enter starts it, on the inputs of FILE.npz if you name one.");
	else if (request == REQUEST_COMMAND)
		typing_start(tui, TYPING_COMMAND, "");
	else if (request == REQUEST_BREAKPOINT)
		toggle_breakpoint(tui);
	else if (command_of(request))
		tui_run_for_key(tui, "%s", command_of(request));
	else
		return false;
	return true;
}

void tui_leave(struct tui *tui)
{
	if (tui->now.has_prompt)
		tui->is_leaving = true;
	else
		tui_run_for_key(tui, "quit");
}

static bool handle_screen(struct tui *tui, enum request request)
{
	if (request == REQUEST_NEXT_PANE || request == REQUEST_PREVIOUS_PANE)
		tui->focus = (tui->focus + (request == REQUEST_NEXT_PANE ? 1 : PANE_COUNT - 1)) %
			     PANE_COUNT;
	else if (request == REQUEST_ZOOM)
		tui->is_zoomed = !tui->is_zoomed;
	else if (request == REQUEST_OUTPUT && tui->answer.text && text_height(tui->answer.text))
		tui->sheet = &tui->answer;
	else if (request == REQUEST_OUTPUT)
		tui_say(tui, STYLE_PLAIN, "there is no answer to show");
	else if (request == REQUEST_CANCEL)
		cancel(tui);
	else if (request == REQUEST_HELP)
		open_help(tui);
	else if (request == REQUEST_LEAVE)
		tui_leave(tui);
	else
		return false;
	return true;
}

/* Any key that a sheet has no use for closes it, and then has its usual meaning. */
static bool handle_in_sheet(struct tui *tui, enum request request)
{
	bool is_help = tui->sheet == &tui->help;

	if (text_scroll(tui->sheet->text, request, screen_sheet_area(tui)))
		return true;
	if (request != REQUEST_COMMAND)
		tui->sheet = NULL;
	return request == REQUEST_LEAVE || request == REQUEST_CANCEL || request == REQUEST_OPEN ||
	       request == (is_help ? REQUEST_HELP : REQUEST_OUTPUT);
}

static void take_key(struct tui *tui, int key)
{
	enum request request = request_of_key(key);
	g_autofree char *help = request_key(REQUEST_HELP);

	if (request == REQUEST_REDRAW)
		tui->is_stale = true;
	else if (!request)
		tui_say(tui, STYLE_FAINT, "that key does nothing; %s lists the keys", help);
	else if (!(tui->sheet && handle_in_sheet(tui, request)) &&
		 !panes[tui->focus]->handle(tui, request) && !handle_finding(tui, request, key) &&
		 !handle_commanding(tui, request) && !handle_screen(tui, request))
		graph_pane.handle(tui, request);
}

static void take_mouse_in_sheet(struct tui *tui, struct input input)
{
	struct rect area = screen_sheet_area(tui);
	struct text *text = tui->sheet->text;
	g_autofree char *line = text_plain_row(text, text->scroll.y + input.at.y - area.y);
	struct spot spot = spot_in_text(tui->now.graph, line);

	text->scroll.x += WHEEL_ROWS * input.turn.x;
	text->scroll.y += WHEEL_ROWS * input.turn.y;
	if (input.kind != INPUT_PRESS || tui->typing)
		return;
	if (rect_has(area, input.at))
		cursor_jump(tui, spot);
	if (!rect_has(area, input.at) || !spot_is_empty(spot))
		tui->sheet = NULL;
}

/* A drag stays with the pane where it began. */
static void take_mouse(struct tui *tui, struct input input)
{
	bool is_held = input.kind == INPUT_DRAG || input.kind == INPUT_RELEASE;
	bool began_in_pane = tui->is_gripped;

	tui->is_gripped &= input.kind != INPUT_RELEASE;
	for (int id = 0; id < PANE_COUNT; id++) {
		struct rect area = tui->areas[id];
		struct rect whole = { area.x, area.y - 1, area.width, area.height + 1 };

		if (is_held ? !began_in_pane || id != (int)tui->focus : !rect_has(whole, input.at))
			continue;
		if (input.kind == INPUT_PRESS) {
			tui->focus = id;
			tui->is_gripped = rect_has(area, input.at);
		}
		input.at = (struct point){ input.at.x - area.x, input.at.y - area.y };
		if (is_held || input.at.y >= 0)
			panes[id]->handle_mouse(tui, input);
		return;
	}
}

static void take_interrupt(struct tui *tui)
{
	g_autofree char *key = request_key(REQUEST_LEAVE);

	if (tui->typing)
		typing_cancel(tui);
	else if (tui->sheet)
		tui->sheet = NULL;
	else
		tui_say(tui, STYLE_PLAIN, "nothing is running; %s leaves the view", key);
}

void tui_take_input(struct tui *tui, struct input input)
{
	if (input.kind != INPUT_RELEASE)
		g_clear_pointer(&tui->message, text_free);
	if (input.kind == INPUT_INTERRUPT)
		take_interrupt(tui);
	else if (input.kind == INPUT_KEY && tui->typing)
		typing_take_key(tui, input);
	else if (input.kind == INPUT_KEY)
		take_key(tui, input.key);
	else if (tui->sheet)
		take_mouse_in_sheet(tui, input);
	else if (!tui->typing)
		take_mouse(tui, input);
}
