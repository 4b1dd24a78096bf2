#include "views/tui/outline_pane.h"

#include "views/spell.h"
#include "views/tui/cursor.h"
#include "views/tui/graph_paint.h"
#include "views/tui/graph_pane.h"
#include "views/tui/marks.h"
#include "views/tui/search.h"
#include "views/words.h"

enum {
	FIGURE_COLUMNS = 9,
	ROOM_FOR_PARAMETERS = 46,
	MAX_INDENT = 8,
};

struct outline_pane {
	struct tree *tree; /* after an edit it is the old one, until the chore has run */
	uint64_t version;
	bool has_costs;
	GHashTable *opened; /* subjects; what holds the chosen row is open too */

	struct entry *chosen, *top; /* NULL if the tree is empty */
	struct spot followed;
	const struct scope *followed_fold;
	int height;
	bool wants_sight, has_slid;
};

static bool is_open(const struct outline_pane *pane, const struct entry *entry)
{
	const struct entry *inner = pane->chosen;

	while (inner && inner->depth > entry->depth + 1)
		inner = inner->parent;
	return entry->first && ((inner && inner->parent == entry) ||
				g_hash_table_contains(pane->opened, entry->subject));
}

static struct entry *row_after(const struct outline_pane *pane, struct entry *entry)
{
	if (is_open(pane, entry))
		return entry->first;
	while (entry && !entry->next)
		entry = entry->parent;
	return entry ? entry->next : NULL;
}

static struct entry *last_row_in(const struct outline_pane *pane, struct entry *entry)
{
	while (is_open(pane, entry))
		entry = entry->last;
	return entry;
}

static struct entry *row_before(const struct outline_pane *pane, struct entry *entry)
{
	if (entry->previous)
		return last_row_in(pane, entry->previous);
	return entry->depth > 1 ? entry->parent : NULL;
}

/* It stops at either end. */
static struct entry *rows_on(const struct outline_pane *pane, struct entry *entry, int count)
{
	for (int i = 0; i < abs(count); i++) {
		struct entry *next = (count > 0 ? row_after : row_before)(pane, entry);

		entry = next ? next : entry;
	}
	return entry;
}

static bool outline_is_due(const struct tui *tui)
{
	const struct outline_pane *pane = tui->outline_pane;

	return pane->version != tui->version || (!pane->has_costs && survey_costs(tui));
}

static struct entry *same_entry(const struct tree *tree, const struct entry *old)
{
	struct entry *entry = old ? tree_find(tree, entry_spot(old)) : NULL;

	while (entry && entry->subject != old->subject)
		entry = entry->parent;
	return entry;
}

static void renew_tree(struct tui *tui)
{
	struct outline_pane *pane = tui->outline_pane;
	struct tree *tree = pane->version != tui->version ? tree_new(tui->now.graph) : NULL;

	if (tree) {
		pane->top = same_entry(tree, pane->top);
		pane->chosen = same_entry(tree, pane->chosen);
		pane->followed = pane->chosen ? pane->followed : (struct spot){ 0 };
		g_clear_pointer(&pane->tree, tree_free);
		pane->tree = tree;
		pane->version = tui->version;
		pane->has_costs = false;
		pane->wants_sight = true;
	}
	if (pane->version == tui->version && !pane->has_costs && survey_costs(tui)) {
		tree_add_costs(pane->tree, survey_costs(tui));
		pane->has_costs = true;
	}
}

const struct chore outline_chore = { outline_is_due, renew_tree };

static void open_pane(struct tui *tui)
{
	tui->outline_pane = g_new0(struct outline_pane, 1);
	tui->outline_pane->opened = g_hash_table_new(NULL, NULL);
}

static void close_pane(struct tui *tui)
{
	g_clear_pointer(&tui->outline_pane->tree, tree_free);
	g_hash_table_unref(tui->outline_pane->opened);
	g_clear_pointer(&tui->outline_pane, g_free);
}

static void follow_cursor(struct tui *tui)
{
	struct outline_pane *pane = tui->outline_pane;
	const struct box *fold = tui->focus == PANE_OUTLINE ? NULL : graph_pane_fold(tui);
	const struct scope *scope = fold ? fold->scope : NULL;
	struct entry *entry = tree_find(pane->tree, tui->cursor);

	if (pane->chosen && spots_equal(pane->followed, tui->cursor) &&
	    (scope == pane->followed_fold || tui->focus == PANE_OUTLINE))
		return;
	if (!entry && tui->cursor.value && tui->cursor.value->block->owner)
		entry = tree_find(pane->tree, (struct spot){ tui->cursor.value->block->owner });
	for (struct entry *outer = entry; outer && scope; outer = outer->parent)
		if (outer->subject == scope)
			entry = outer;
	if (!entry) {
		pane->chosen = pane->chosen ? pane->chosen : pane->tree->root->first;
		return;
	}
	pane->chosen = entry;
	pane->followed = tui->cursor;
	pane->followed_fold = scope;
	pane->wants_sight = true;
	pane->has_slid = false;
}

/* A row that is just out of sight is scrolled to, and one further off comes to the middle. */
static void scroll_into_sight(struct outline_pane *pane, int height)
{
	int margin = height > 4, row = 0;

	for (struct entry *each = pane->top; each && each != pane->chosen && row <= height; row++)
		each = row_after(pane, each);
	if (rows_on(pane, pane->top, row) != pane->chosen)
		row = row_before(pane, pane->top) == pane->chosen ? 0 : height / 2;
	pane->top = rows_on(pane, pane->chosen, -CLAMP(row, margin, height - 1 - margin));
}

static void prepare(struct tui *tui)
{
	struct outline_pane *pane = tui->outline_pane;
	int height = tui->areas[PANE_OUTLINE].height;

	if (!pane->tree)
		renew_tree(tui);
	if (pane->tree)
		follow_cursor(tui);
	if (!pane->chosen || height < 1)
		return;
	pane->top = pane->top ? pane->top : pane->tree->root->first;
	for (struct entry *outer = pane->top->parent; outer->parent; outer = outer->parent)
		if (!is_open(pane, outer))
			pane->top = outer;
	if (pane->wants_sight || height != pane->height)
		scroll_into_sight(pane, height);
	pane->top = rows_on(pane, rows_on(pane, pane->top, height - 1), 1 - height);
	pane->wants_sight = false;
	pane->height = height;
}

const struct entry *outline_chosen_scope(const struct tui *tui)
{
	const struct outline_pane *pane = tui->outline_pane;
	bool is_scope = pane->chosen && pane->chosen->kind == ENTRY_SCOPE;

	return is_scope && pane->version == tui->version && spots_equal(pane->followed, tui->cursor)
		       ? pane->chosen
		       : NULL;
}

static bool lists_matches(const struct tui *tui)
{
	return tui->typing == TYPING_SEARCH && search_matches(tui);
}

static void paint_figure(struct pen *pen, double figure, bool has_doubt)
{
	char text[sizeof(struct word) + FIGURE_COLUMNS];

	g_snprintf(text, sizeof(text), " %*s%s", FIGURE_COLUMNS - 2,
		   figure > 0 ? count_word(figure).text : "", has_doubt ? "?" : " ");
	pen_right(pen, A_DIM, text);
}

static void paint_time(struct pen *pen, double seconds)
{
	char text[sizeof(struct word) + FIGURE_COLUMNS];

	g_snprintf(text, sizeof(text), " %*s ", FIGURE_COLUMNS - 2,
		   seconds > 0 ? seconds_word(seconds).text : "");
	pen_right(pen, A_DIM, text);
}

/* A call of a module goes by the module's class. */
static const char *op_word(const struct node *node)
{
	const char *class =
		node->op == OP_PRIM_CALL ? attr_string(node_attr(node, "class"), "") : "";
	const char *dot = strrchr(class, '.');

	return dot && dot[1] ? dot + 1 : *class ? class : node->type->name;
}

/* The op says most, and then the end of the name. */
static void paint_node(struct tui *tui, const struct node *node, const char *label, bool in_full,
		       struct pen *pen)
{
	attr_t found = search_has(tui, (struct spot){ node }) && !in_full ? A_UNDERLINE : 0;
	const char *name = node_title(node), *slash = strrchr(name, '/');
	const char *op = op_word(node);
	enum mark mark = marks_of_node(tui, node);
	attr_t look = !node_is_live(node)  ? IN_RED | A_DIM
		      : mark == MARK_ADDED ? IN_GREEN | A_BOLD
					   : node_look(node);

	if (label) {
		int room = MIN(measure_text(op) + 1, (pen->end - pen->x) / 2);

		pen->end -= room;
		pen_text(pen, found, label);
		pen->end += room;
		pen_text(pen, A_NORMAL, " ");
	}
	pen_text(pen, look | found, op);
	if (label || (!in_full && node_is_named_for_op(node)))
		return;
	if (!in_full && slash && slash[1])
		name = slash + 1;
	if (in_full || !g_str_has_prefix(name, op)) {
		pen_text(pen, A_NORMAL, " ");
		pen_name(pen, in_full ? A_NORMAL : A_DIM, name);
	} else {
		pen_text(pen, A_DIM, name + strlen(op));
	}
}

static void paint_entry(struct tui *tui, const struct entry *entry, struct pen *pen)
{
	const struct outline_pane *pane = tui->outline_pane;
	bool has_costs = pane->has_costs && pane->version == tui->version;
	bool is_wide = pen->end - pen->x >= ROOM_FOR_PARAMETERS;
	struct figures figures = has_costs ? entry->figures : (struct figures){ 0 };
	int indent = (int)MIN(entry->depth - 1, MAX_INDENT);

	if (entry->kind == ENTRY_NODE)
		paint_node_sign(tui, entry->node, pen);
	else
		pen->x++;
	if (tui->now.profile)
		paint_time(pen, figures.seconds);
	else if (figures.macs > 0 || figures.has_doubt || (is_wide && figures.parameters > 0))
		paint_figure(pen, figures.macs, figures.has_doubt);
	if (is_wide && figures.parameters > 0)
		paint_figure(pen, figures.parameters, false);
	pen->x += is_wide ? 2 * indent : indent;
	pen_text(pen, A_DIM,
		 !entry->first ? " " : glyph(is_open(pane, entry) ? GLYPH_OPEN : GLYPH_CLOSED));
	pen->x++;
	if (entry->kind == ENTRY_NODE)
		paint_node(tui, entry->node, entry->label, false, pen);
	else if (entry->kind == ENTRY_VALUE)
		pen_name(pen, search_has(tui, entry_spot(entry)) ? A_UNDERLINE : A_NORMAL,
			 entry->value->name);
	else
		pen_text(pen, entry->kind == ENTRY_SCOPE ? A_BOLD : A_DIM, entry->label);
}

static struct pen start_row(struct rect area, int row, attr_t ground)
{
	struct pen pen = pen_on(area, row), filler = pen;

	pen.ground = filler.ground = ground;
	pen_fill(&filler, A_NORMAL, " ");
	return pen;
}

static void paint_matches(struct tui *tui, struct rect area)
{
	const GArray *matches = search_matches(tui);
	int count = (int)matches->len, chosen = (int)search_chosen(tui);
	int top = CLAMP(chosen - area.height / 2, 0, MAX(count - area.height, 0));

	for (int i = top; i < MIN(count, top + area.height); i++) {
		struct spot spot = g_array_index(matches, struct spot, i);
		struct pen pen = start_row(area, i - top, i == chosen ? A_REVERSE : 0);

		pen.x++;
		if (spot.node) {
			paint_node(tui, spot.node, NULL, true, &pen);
		} else {
			pen_printf(&pen, A_DIM, "%s ", value_role(spot.value));
			pen_name(&pen, A_NORMAL, spot.value->name);
		}
	}
	if (count)
		return;
	g_autoptr(Text) reason =
		text_new(g_string_new(search_error(tui) ? search_error(tui) : "Nothing matches."),
			 area.width);

	text_paint(reason, area);
}

static void paint(struct tui *tui, struct rect area)
{
	const struct outline_pane *pane = tui->outline_pane;
	struct entry *entry = pane->top;

	if (lists_matches(tui)) {
		paint_matches(tui, area);
		return;
	}
	for (int row = 0; entry && row < area.height; row++, entry = row_after(pane, entry)) {
		bool is_chosen = entry == pane->chosen && spots_equal(pane->followed, tui->cursor);
		struct pen pen = start_row(area, row, is_chosen ? A_REVERSE : 0);

		paint_entry(tui, entry, &pen);
	}
}

static void paint_remark(struct tui *tui, struct pen *pen)
{
	static const char *const headings[2][2] = { { " MACs ", " params     MACs " },
						    { " time ", " params     time " } };
	const GArray *matches = lists_matches(tui) ? search_matches(tui) : NULL;
	bool is_wide = tui->areas[PANE_OUTLINE].width >= ROOM_FOR_PARAMETERS;

	if (matches)
		pen_printf(pen, A_DIM, "%u of %u ", matches->len ? search_chosen(tui) + 1 : 0,
			   matches->len);
	else if (tui->outline_pane->has_costs && !outline_is_due(tui))
		pen_right(pen, A_DIM, headings[tui->now.profile != NULL][is_wide]);
}

/* A run of moves through the rows is one step on the trail. */
static void choose(struct tui *tui, struct entry *entry)
{
	struct outline_pane *pane = tui->outline_pane;
	struct spot spot = entry_spot(entry);

	pane->chosen = entry;
	pane->wants_sight = true;
	if (!spots_equal(spot, tui->cursor) && !spot_is_empty(spot)) {
		(pane->has_slid ? cursor_slide : cursor_move)(tui, spot);
		pane->has_slid = true;
		cursor_mend(tui);
	}
	if (entry->kind == ENTRY_NODE)
		graph_pane_reveal(tui);
	pane->followed = tui->cursor;
}

/* What is open only for holding the chosen row would close under the user's hands. */
static void keep_open(struct outline_pane *pane)
{
	for (const struct entry *outer = pane->chosen->parent; outer->parent; outer = outer->parent)
		g_hash_table_add(pane->opened, (gpointer)outer->subject);
}

static bool handle(struct tui *tui, enum request request)
{
	struct outline_pane *pane = tui->outline_pane;
	struct entry *entry = pane->chosen;
	bool closes = request == REQUEST_LEFT || request == REQUEST_CLOSE;
	bool opens = request == REQUEST_RIGHT || request == REQUEST_OPEN;
	int rows = request_rows(request, pane->height, 0);

	if (!entry || !(closes || opens || rows))
		return false;
	keep_open(pane);
	if (request == REQUEST_FIRST)
		choose(tui, pane->tree->root->first);
	else if (request == REQUEST_LAST)
		choose(tui, last_row_in(pane, pane->tree->root->last));
	else if (rows)
		choose(tui, rows_on(pane, entry, rows));
	else if (is_open(pane, entry) && request != REQUEST_RIGHT)
		g_hash_table_remove(pane->opened, entry->subject);
	else if (closes)
		choose(tui, entry->depth > 1 ? entry->parent : entry);
	else if (is_open(pane, entry))
		choose(tui, entry->first);
	else if (entry->first)
		g_hash_table_add(pane->opened, (gpointer)entry->subject);
	else if (request == REQUEST_OPEN)
		tui->focus = PANE_GRAPH;
	return true;
}

static void handle_mouse(struct tui *tui, struct input input)
{
	struct outline_pane *pane = tui->outline_pane;

	if (!pane->top)
		return;
	if (input.kind == INPUT_WHEEL)
		pane->top = rows_on(pane, pane->top, WHEEL_ROWS * input.turn.y);
	if (input.kind != INPUT_PRESS)
		return;
	struct entry *entry = rows_on(pane, pane->top, input.at.y);
	bool toggles = entry == pane->chosen || (entry->first && !is_open(pane, entry));

	keep_open(pane);
	choose(tui, entry);
	if (toggles)
		handle(tui, REQUEST_OPEN);
}

const struct pane outline_pane = {
	.title = "Outline",
	.open = open_pane,
	.close = close_pane,
	.prepare = prepare,
	.paint_remark = paint_remark,
	.paint = paint,
	.handle = handle,
	.handle_mouse = handle_mouse,
};
