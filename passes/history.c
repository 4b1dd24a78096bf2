#include "passes/history.h"

#include "ir/graph/journal.h"

static void change_free(gpointer data)
{
	struct change *change = data;

	g_array_unref(change->rewrites);
	g_array_unref(change->runs);
	g_ptr_array_unref(change->remarks);
	g_free(change->command);
	g_free(change->failure);
	g_free(change);
}

struct history *history_new(struct graph *graph)
{
	struct history *history = g_new0(struct history, 1);

	history->graph = graph;
	history->changes = g_ptr_array_new_with_free_func(change_free);
	return history;
}

void history_free(struct history *history)
{
	g_clear_pointer(&history->open, change_free);
	g_ptr_array_unref(history->changes);
	g_free(history);
}

struct change *history_begin(struct history *history, const char *command)
{
	g_assert(!history->open);
	journal_begin(history->graph);
	history->open = g_new(struct change, 1);
	*history->open = (struct change){
		.command = g_strdup(command),
		.serial = ++history->serials,
		.start = journal_position(history->graph),
		.nodes_before = history->graph->n_live_nodes,
		.nodes_after = history->graph->n_live_nodes,
		.rewrites = g_array_new(false, false, sizeof(struct rewrite)),
		.runs = g_array_new(false, false, sizeof(struct pass_run)),
		.remarks = g_ptr_array_new_with_free_func(g_free),
	};
	return history->open;
}

void history_add_rewrite(struct history *history, const char *reason, const struct node *node)
{
	struct rewrite rewrite = { journal_position(history->graph), reason, node };

	history->open->nodes_after = history->graph->n_live_nodes;
	history->open->done = g_array_append_val(history->open->rewrites, rewrite)->len;
}

/* What was undone of the last change has been written over in the journal. */
static void drop_undone(struct change *change)
{
	guint runs = change->done < change->rewrites->len ? change_run_of(change, change->done)
							  : change->runs->len;

	g_array_set_size(change->rewrites, change->done);
	if (runs < change->runs->len) {
		g_array_set_size(change->runs, runs + 1);
		g_array_index(change->runs, struct pass_run, runs).end = change->done;
	}
}

void history_commit(struct history *history)
{
	if (history->done) {
		drop_undone(history_change(history, history->done - 1));
		history_change(history, history->done - 1)->nodes_after =
			history->open->nodes_before;
	}
	g_ptr_array_set_size(history->changes, (gint)history->done++);
	g_ptr_array_add(history->changes, g_steal_pointer(&history->open));
}

void history_abandon(struct history *history)
{
	journal_roll_back(history->graph);
	g_clear_pointer(&history->open, change_free);
}

void history_keep_verified(struct history *history)
{
	struct change *change = history->open;

	if (!change->verified) {
		history_abandon(history);
		return;
	}
	change_seek(history, change, change->rewrites->len);
	change->nodes_after = history->graph->n_live_nodes;
	change_seek(history, change, change->verified);
	g_clear_pointer(&change->failure, g_free);
	history_commit(history);
}

size_t change_position(const struct change *change, guint done)
{
	return done ? change_rewrite(change, done - 1)->end : change->start;
}

guint change_run_of(const struct change *change, guint rewrite)
{
	guint index = 0;

	while (index < change->runs->len && change_run(change, index)->end <= rewrite)
		index++;
	return index;
}

const char *change_pass_of(const struct change *change, guint rewrite)
{
	guint run = change_run_of(change, rewrite);

	return run < change->runs->len ? change_run(change, run)->name : NULL;
}

void change_seek(struct history *history, struct change *change, guint done)
{
	change->done = done;
	journal_seek(history->graph, change_position(change, done));
}

struct change *history_undo(struct history *history, bool one_rewrite)
{
	while (history->done) {
		struct change *change = history_change(history, history->done - 1);
		guint was_done = change->done;

		change_seek(history, change, one_rewrite && was_done ? was_done - 1 : 0);
		history->done -= !change->done;
		if (was_done || !one_rewrite)
			return change;
	}
	return NULL;
}

struct change *history_redo(struct history *history, bool one_rewrite)
{
	struct change *change = history->done ? history_change(history, history->done - 1) : NULL;

	while (!change || change->done == change->rewrites->len) {
		if (history->done == history->changes->len)
			return NULL;
		change = history_change(history, history->done++);
		if (!one_rewrite)
			break;
	}
	change_seek(history, change, one_rewrite ? change->done + 1 : change->rewrites->len);
	return change;
}

uint64_t history_can_undo(const struct history *history, bool one_rewrite)
{
	uint64_t count = 0;

	for (guint i = 0; i < history->done; i++)
		count += one_rewrite ? history_change(history, i)->done : 1;
	return count;
}

uint64_t history_can_redo(const struct history *history, bool one_rewrite)
{
	uint64_t count = 0;

	for (guint i = 0; i < history->changes->len; i++) {
		const struct change *change = history_change(history, i);
		guint left = change->rewrites->len - change->done;

		count += one_rewrite ? left : left || i >= history->done;
	}
	return count;
}

struct history_mark history_mark(const struct history *history)
{
	const struct change *change = history->open;

	for (guint i = history->done; (!change || !change->done) && i > 0; i--)
		change = history_change(history, i - 1);
	return change && change->done ? (struct history_mark){ change->serial, change->done }
				      : (struct history_mark){ 0 };
}
