#include "views/tui/cursor.h"

#include "views/tui/graph_pane.h"
#include "views/tui/marks.h"

enum {
	TRAIL_LENGTH = 500,
	MAX_RETREAT = 1000,
};

struct trail {
	struct spot spots[TRAIL_LENGTH];
	int count, place;
};

struct spot spot_of_value(const struct value *value)
{
	return value->producer ? (struct spot){ value->producer } : (struct spot){ NULL, value };
}

char *spot_selector(struct spot spot)
{
	return spot.node ? g_strdup_printf("@%u", spot.node->id)
			 : g_strdup_printf("%%%u", spot.value->id);
}

static bool spot_is_live(struct spot spot)
{
	if (spot.node)
		return node_is_live(spot.node) && spot.node->op != OP_RETURN;
	return spot.value && value_is_live(spot.value) &&
	       (!spot.value->producer || value_is_model_output(spot.value));
}

struct spot spot_in_text(const struct graph *graph, const char *text)
{
	for (; (text = strpbrk(text, "@%")); text++) {
		guint64 id = g_ascii_isdigit(text[1]) ? g_ascii_strtoull(text + 1, NULL, 10)
						      : G_MAXUINT64;
		struct spot spot = { 0 };

		if (*text == '@' && id < graph->nodes->len)
			spot.node = graph_node(graph, id);
		if (*text == '%' && id < graph->values->len)
			spot = spot_of_value(graph_value(graph, id));
		if (spot_is_live(spot))
			return spot;
	}
	return (struct spot){ 0 };
}

struct spot first_spot(const struct graph *graph)
{
	const struct block *model = graph->main;

	for (uint32_t i = 0; i < model->n_inputs; i++)
		if (value_is_model_input(model->inputs[i]) && model->inputs[i]->uses)
			return (struct spot){ NULL, model->inputs[i] };
	return (struct spot){ model->first, model->first ? NULL : node_input(&model->ret, 0) };
}

struct spot last_spot(const struct graph *graph)
{
	const struct value *output = node_input(&graph->main->ret, 0);

	return (struct spot){ output ? NULL : graph->main->last, output };
}

void cursor_open(struct tui *tui)
{
	tui->cursor = first_spot(tui->now.graph);
	tui->trail = g_new(struct trail, 1);
	*tui->trail = (struct trail){ { tui->cursor }, .count = 1 };
}

void cursor_close(struct tui *tui)
{
	tui->cursor = (struct spot){ 0 };
	g_clear_pointer(&tui->trail, g_free);
}

void cursor_slide(struct tui *tui, struct spot spot)
{
	if (!spot_is_empty(spot))
		tui->cursor = tui->trail->spots[tui->trail->place] = spot;
}

void cursor_move(struct tui *tui, struct spot spot)
{
	struct trail *trail = tui->trail;

	if (spot_is_empty(spot) || spots_equal(spot, tui->cursor))
		return;
	if (trail->place + 1 == TRAIL_LENGTH)
		memmove(trail->spots, trail->spots + 1, trail->place-- * sizeof(spot));
	trail->count = ++trail->place + 1;
	cursor_slide(tui, spot);
}

void cursor_jump(struct tui *tui, struct spot spot)
{
	cursor_move(tui, spot);
	graph_pane_reveal(tui);
}

static bool is_drawn(const struct tui *tui, struct spot spot)
{
	return spot_is_live(spot) || (spot.node && marks_of_node(tui, spot.node) == MARK_REMOVED);
}

bool cursor_retrace(struct tui *tui, int direction)
{
	struct trail *trail = tui->trail;

	for (int i = trail->place + direction; i >= 0 && i < trail->count; i += direction) {
		if (!is_drawn(tui, trail->spots[i]) || spots_equal(trail->spots[i], tui->cursor))
			continue;
		trail->place = i;
		tui->cursor = trail->spots[i];
		return true;
	}
	return false;
}

struct spot cursor_previous(const struct tui *tui)
{
	return tui->trail->place ? tui->trail->spots[tui->trail->place - 1] : (struct spot){ 0 };
}

/* What stands nearest to something that has been removed: its replacement, or what it read. */
static struct spot retreat(struct spot spot)
{
	const struct node *node = spot.node;

	if (!node)
		return spot.value ? (struct spot){ spot.value->producer } : spot;
	if (node->block->owner && !node_is_live(node->block->owner))
		return (struct spot){ node->block->owner };
	if (node_output(node, 0) && value_is_live(node->out[0]))
		return spot_of_value(node->out[0]);
	return node_input(node, 0) ? spot_of_value(node->in[0]) : (struct spot){ 0 };
}

void cursor_leave_removed(struct tui *tui)
{
	struct spot spot = tui->cursor;

	for (int i = 0; i < MAX_RETREAT && !spot_is_live(spot) && !spot_is_empty(spot); i++)
		spot = retreat(spot);
	if (spot_is_live(spot))
		cursor_slide(tui, spot);
}

void cursor_mend(struct tui *tui)
{
	struct spot spot = tui->cursor;

	for (int i = 0; i < MAX_RETREAT && !is_drawn(tui, spot) && !spot_is_empty(spot); i++)
		spot = retreat(spot);
	if (is_drawn(tui, spot))
		cursor_slide(tui, spot);
	else if (!cursor_retrace(tui, -1))
		tui->cursor = tui->trail->spots[tui->trail->place] = first_spot(tui->now.graph);
}
