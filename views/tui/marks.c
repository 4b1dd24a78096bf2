#include "views/tui/marks.h"

#include "ir/graph/journal.h"
#include "views/tui/brief_diff.h"
#include "views/tui/commands.h"
#include "views/tui/cursor.h"
#include "views/tui/graph_pane.h"
#include "views/tui/tree.h"

enum {
	MARKED_USERS = 16,
};

struct marks {
	struct history_mark seen;
	size_t position;
	uint64_t serials;
	GArray *changed;     /* struct marked_node */
	GHashTable *by_node; /* to its mark */
	bool is_small;       /* they are of one rewrite */
	struct text *diff;

	struct bitset *linked;
	struct spot anchor;
	bool towards_outputs;
	char *title;
};

static void note_position(struct tui *tui)
{
	tui->marks->seen = history_mark(tui->now.history);
	tui->marks->position = journal_position(tui->now.graph);
	tui->marks->serials = tui->now.history->serials;
}

void marks_open(struct tui *tui)
{
	tui->marks = g_new(struct marks, 1);
	*tui->marks = (struct marks){
		.changed = g_array_new(false, false, sizeof(struct marked_node)),
		.by_node = g_hash_table_new(NULL, NULL),
	};
	note_position(tui);
}

static void drop_links(struct marks *marks)
{
	g_clear_pointer(&marks->linked, g_free);
	g_clear_pointer(&marks->title, g_free);
}

static void drop_changes(struct marks *marks)
{
	g_array_set_size(marks->changed, 0);
	g_hash_table_remove_all(marks->by_node);
	g_clear_pointer(&marks->diff, text_free);
}

void marks_close(struct tui *tui)
{
	drop_links(tui->marks);
	drop_changes(tui->marks);
	g_array_unref(tui->marks->changed);
	g_hash_table_unref(tui->marks->by_node);
	g_clear_pointer(&tui->marks, g_free);
}

static void tell_scene(struct tui *tui)
{
	const struct marks *marks = tui->marks;
	g_autoptr(GArray) all = g_array_copy(marks->changed);

	for (uint32_t id = 0; marks->linked && id < marks->linked->size; id++) {
		const struct node *node = bitset_has(marks->linked, id)
						  ? graph_value(tui->now.graph, id)->producer
						  : NULL;

		/* A mark would give a constant a box of its own, and the picture would change. */
		if (node && !marks_of_node(tui, node) && !node_is_mere_constant(node))
			g_array_append_val(all, ((struct marked_node){ node, MARK_HIGHLIGHTED }));
	}
	scene_set_marks(graph_pane_scene(tui), (struct marked_node *)all->data, all->len);
}

/* NULL if it is gone: a new edit writes over what was undone, and a change may be abandoned. */
static const struct change *change_at(const struct history *history, struct history_mark mark)
{
	if (history->open && history->open->serial == mark.serial)
		return history->open;
	for (guint i = 0; i < (history->open ? history->done : history->changes->len); i++) {
		const struct change *change = history_change(history, i);

		if (change->serial == mark.serial && mark.done <= change_n_listed(history, change))
			return change;
	}
	return NULL;
}

static bool is_one_rewrite(const struct history *history, size_t start, struct history_mark end)
{
	const struct change *change = change_at(history, end);

	return change && change_position(change, end.done - 1) == start;
}

static size_t start_of_move(const struct tui *tui)
{
	const struct history *history = tui->now.history;

	if (!tui->marks->seen.serial || change_at(history, tui->marks->seen))
		return tui->marks->position;
	for (guint number = 1; number <= history->done + !!history->open; number++)
		if (history_numbered(history, number)->serial > tui->marks->serials)
			return history_numbered(history, number)->start;
	return journal_position(tui->now.graph);
}

/* The constants of a whole pass would each get a box, and bury the rest. */
static void add_mark(struct marks *marks, const struct node *node, enum mark mark)
{
	if (node->op == OP_RETURN || (!marks->is_small && node_is_mere_constant(node)) ||
	    g_hash_table_contains(marks->by_node, node))
		return;
	g_hash_table_insert(marks->by_node, (gpointer)node, GINT_TO_POINTER(mark));
	g_array_append_val(marks->changed, ((struct marked_node){ node, mark }));
}

/* A weight is drawn inside its users, so they bear its change. */
static void mark_differences(struct marks *marks, const struct diff *diff)
{
	const struct diff_entry *all = (struct diff_entry *)diff->list->data;

	for (guint i = 0; i < diff->list->len; i++)
		if (all[i].node)
			add_mark(marks, all[i].node,
				 !all[i].before ? MARK_ADDED
				 : all[i].after ? MARK_CHANGED
						: MARK_REMOVED);
	for (guint i = 0; i < diff->list->len; i++) {
		const struct use *use = all[i].value && all[i].before ? all[i].value->uses : NULL;

		for (int k = 0; use && k < MARKED_USERS; use = use->next, k++)
			add_mark(marks, use->node, MARK_CHANGED);
	}
}

/* The last of what is added, else of what is changed, else of what is removed. */
static struct spot find_heart(const struct marks *marks)
{
	static const int weights[MARK_COUNT] = {
		[MARK_REMOVED] = 1, [MARK_CHANGED] = 2, [MARK_ADDED] = 3
	};
	struct marked_node best = { 0 };

	for (guint i = 0; i < marks->changed->len; i++) {
		struct marked_node each = g_array_index(marks->changed, struct marked_node, i);

		if (weights[each.mark] >= weights[best.mark])
			best = each;
	}
	return (struct spot){ best.node };
}

struct spot marks_heart(const struct tui *tui)
{
	return tui->marks->is_small ? find_heart(tui->marks) : (struct spot){ 0 };
}

bool marks_follow_history(struct tui *tui)
{
	struct marks *marks = tui->marks;
	struct history_mark mark = history_mark(tui->now.history);
	size_t to = journal_position(tui->now.graph);

	if (history_is_at(tui->now.history, marks->seen))
		return false;
	size_t from = start_of_move(tui);
	g_autoptr(Diff) diff = diff_in_history(tui->now.graph, from, to);

	marks->is_small =
		is_one_rewrite(tui->now.history, MIN(from, to), to > from ? mark : marks->seen);
	note_position(tui);
	drop_links(marks);
	drop_changes(marks);
	mark_differences(marks, diff);
	if (to > from && marks->is_small)
		marks->diff = text_new(brief_diff(diff), 0);
	tell_scene(tui);
	return true;
}

const struct text *marks_diff(const struct tui *tui)
{
	return tui->marks->diff;
}

enum mark marks_of_node(const struct tui *tui, const struct node *node)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(tui->marks->by_node, node));
}

static void find_links(struct tui *tui, bool towards_outputs)
{
	struct marks *marks = tui->marks;
	g_autofree char *selector = spot_selector(tui->cursor);
	g_autofree char *range = g_strdup_printf(towards_outputs ? "%s.." : "..%s", selector);
	g_autoptr(GError) error = NULL;
	g_autoptr(Selection) selection = tui->host.select(tui->host.data, range, &error);

	if (!selection || !keep_going(&error)) {
		tui_say(tui, STYLE_ERROR, "%s", error->message);
		return;
	}
	uint32_t count = bitset_count(selection->nodes);

	marks->linked = g_steal_pointer(&selection->values);
	marks->anchor = tui->cursor;
	marks->towards_outputs = towards_outputs;
	marks->title = g_strdup_printf(towards_outputs ? "%s to the outputs" : "the inputs to %s",
				       selector);
	tui_say(tui, STYLE_PLAIN, "%u node%s linked from %s (`%s`)", count, plural(count),
		marks->title, range);
}

void marks_cycle_links(struct tui *tui)
{
	struct marks *marks = tui->marks;
	bool is_again = marks->linked && spots_equal(marks->anchor, tui->cursor);

	drop_links(marks);
	if (!spot_is_empty(tui->cursor) && !(is_again && marks->towards_outputs))
		find_links(tui, is_again);
	tell_scene(tui);
}

const struct bitset *marks_linked(const struct tui *tui)
{
	return tui->marks->linked;
}

const char *marks_links_title(const struct tui *tui)
{
	return tui->marks->title;
}

bool marks_are_shown(const struct tui *tui)
{
	return tui->marks->linked || tui->marks->changed->len;
}

bool marks_clear(struct tui *tui)
{
	if (!marks_are_shown(tui))
		return false;
	drop_links(tui->marks);
	drop_changes(tui->marks);
	tell_scene(tui);
	cursor_mend(tui);
	return true;
}
