#include "views/tui/details_pane.h"

#include "views/tui/busy.h"
#include "views/tui/commands.h"
#include "views/tui/cursor.h"
#include "views/tui/details_text.h"
#include "views/tui/screen.h"

enum {
	MOST_VALUES = 4,
	FEW_NUMBERS = 8,
	MOST_BYTES = 64 << 20, /* of a weight that is read unasked */
	MOST_ANSWER = 64 << 10,
};

struct details_pane {
	struct text *text;

	/* What the findings are about. */
	struct spot spot;
	uint64_t commands;
	int width;
	struct findings_at_cursor findings;
	bool has_data, is_computed;
};

static void drop_string(GString **string)
{
	if (*string)
		g_string_free(g_steal_pointer(string), true);
}

static void drop_findings(struct details_pane *pane)
{
	drop_string(&pane->findings.links);
	drop_string(&pane->findings.why);
	drop_string(&pane->findings.input_data);
	if (!pane->is_computed)
		drop_string(&pane->findings.own_data);
	pane->has_data = false;
}

static void open_pane(struct tui *tui)
{
	tui->details_pane = g_new0(struct details_pane, 1);
}

static void close_pane(struct tui *tui)
{
	tui->details_pane->is_computed = false;
	drop_findings(tui->details_pane);
	g_clear_pointer(&tui->details_pane->text, text_free);
	g_clear_pointer(&tui->details_pane, g_free);
}

/* The last column is the scroll bar's. */
static int text_width_in(const struct tui *tui)
{
	return tui->areas[PANE_DETAILS].width - 1;
}

static void prepare(struct tui *tui)
{
	struct details_pane *pane = tui->details_pane;
	bool has_moved = !spots_equal(pane->spot, tui->cursor);
	int width = text_width_in(tui);
	struct point scroll = pane->text && !has_moved ? pane->text->scroll : (struct point){ 0 };

	pane->is_computed &= !has_moved && pane->commands == tui->commands;
	if (has_moved || pane->commands != tui->commands || pane->width != width)
		drop_findings(pane);
	pane->spot = tui->cursor;
	pane->commands = tui->commands;
	pane->width = width;
	if (width < 1)
		return;
	g_clear_pointer(&pane->text, text_free);
	pane->text = text_new(details_text(tui, &pane->findings, width), width);
	pane->text->scroll = scroll;
}

static bool has_subject(const struct tui *tui)
{
	return tui->details_pane->width > 0 &&
	       (tui->cursor.node
			? node_is_live(tui->cursor.node) && node_output(tui->cursor.node, 0)
			: tui->cursor.value != NULL);
}

static void ask(struct tui *tui, GString **answer, const char *command, const char *selectors)
{
	*answer = tui_ask(tui, tui->details_pane->width, "%s %s", command, selectors);
	g_string_truncate(*answer, MOST_ANSWER);
	if (interrupted)
		drop_string(answer);
}

static bool links_are_due(const struct tui *tui)
{
	return has_subject(tui) && !tui->details_pane->findings.why;
}

static void find_links(struct tui *tui)
{
	struct findings_at_cursor *findings = &tui->details_pane->findings;
	const struct value *value =
		tui->cursor.node ? node_output(tui->cursor.node, 0) : tui->cursor.value;
	g_autofree char *all = spot_selector(tui->cursor);
	g_autofree char *first = spot_selector((struct spot){ NULL, value });

	if (!findings->links)
		ask(tui, &findings->links, "links", all);
	if (!interrupted &&
	    (!value->producer || shapes_fact(tui->now.shapes, value)->shape.count == 0))
		findings->why = g_string_new(NULL);
	else if (!interrupted)
		ask(tui, &findings->why, "why", first);
}

const struct chore links_chore = { links_are_due, find_links };

/* A few numbers are shown with their type already. */
static bool is_at_hand(const struct tui *tui, const struct value *value)
{
	const struct tensor *tensor = value ? value_constant(value) : NULL;

	if (tensor)
		return tensor_is_readable(tensor) && tensor_bytes(tensor) <= MOST_BYTES &&
		       tensor->count > FEW_NUMBERS;
	return value && tui->now.run_at && !interrupted && tui->host.holds(tui->host.data, value);
}

/* Selectors for the first few. Where a run stands, what flows in matters and weights do not. */
static char *list_values(const struct tui *tui, bool of_inputs, bool only_at_hand)
{
	const struct node *node = tui->cursor.node;
	uint32_t count = !node ? !of_inputs : of_inputs ? node->n_in : node->n_out;
	GString *selectors = g_string_new(NULL);

	for (uint32_t i = 0; i < MIN(count, MOST_VALUES); i++) {
		const struct value *value = !node       ? tui->cursor.value
					    : of_inputs ? node->in[i]
							: node->out[i];

		if (of_inputs && value && node == tui->now.run_at && value_constant(value))
			continue;
		if (only_at_hand ? is_at_hand(tui, value) : value != NULL)
			g_string_append_printf(selectors, " %%%u", value->id);
	}
	return g_string_free(selectors, false);
}

static bool data_is_due(const struct tui *tui)
{
	return has_subject(tui) && !tui->details_pane->has_data;
}

static void find_data(struct tui *tui)
{
	struct details_pane *pane = tui->details_pane;

	/* To break off a question to the engine would end the paused run. */
	if (tui->now.run_at)
		busy_insist(tui->busy);
	g_autofree char *own = list_values(tui, false, true),
			*inputs = list_values(tui, true, true);

	if (*own && !pane->findings.own_data && !interrupted)
		ask(tui, &pane->findings.own_data, "print --statistics", own);
	if (*inputs && !interrupted)
		ask(tui, &pane->findings.input_data, "print --statistics", inputs);
	pane->has_data = !interrupted || tui->now.run_at;
}

const struct chore data_chore = { data_is_due, find_data, .may_be_slow = true };

void details_compute(struct tui *tui)
{
	struct details_pane *pane = tui->details_pane;

	if (tui->is_zoomed) {
		tui->focus = PANE_DETAILS;
		screen_lay_out(tui);
		prepare(tui);
	}
	g_autofree char *own = has_subject(tui) ? list_values(tui, false, false) : NULL;

	if (!own) {
		tui_say(tui, STYLE_PLAIN, "this has no value");
		return;
	}
	drop_string(&pane->findings.own_data);
	busy_label(tui->busy, "print");
	ask(tui, &pane->findings.own_data, "print --statistics", own);
	if (interrupted)
		tui_say(tui, STYLE_ERROR, "interrupted");
	tui_follow(tui, false);
	pane->commands = tui->commands;
	pane->is_computed = true;
	pane->text->scroll.y = 0;
}

static void paint(struct tui *tui, struct rect area)
{
	text_paint(tui->details_pane->text, area);
}

static bool handle(struct tui *tui, enum request request)
{
	return text_scroll(tui->details_pane->text, request, tui->areas[PANE_DETAILS]);
}

static void handle_mouse(struct tui *tui, struct input input)
{
	struct text *text = tui->details_pane->text;
	g_autofree char *line = text_plain_row(text, text->scroll.y + input.at.y);

	text->scroll.y += WHEEL_ROWS * input.turn.y;
	if (input.kind == INPUT_PRESS)
		cursor_jump(tui, spot_in_text(tui->now.graph, line));
}

const struct pane details_pane = {
	.title = "Details",
	.open = open_pane,
	.close = close_pane,
	.prepare = prepare,
	.paint = paint,
	.handle = handle,
	.handle_mouse = handle_mouse,
};
