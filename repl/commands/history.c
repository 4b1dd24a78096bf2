/* Going back and forth in what has been done. */
#include "ir/graph/journal.h"
#include "passes/events.h"
#include "repl/baseline.h"
#include "repl/command.h"
#include "repl/runner.h"
#include "repl/selector.h"
#include "views/diff.h"

enum {
	UNDO_DIFF_LIMIT = 12
};

static bool parse_steps(const struct args *args, uint64_t available, uint64_t *count, GError **err)
{
	const char *verb = args->command->name;

	*count = 1;
	if (args_count(args) && !parse_count(args_word(args, 0), "N", 1, count, err))
		return false;
	if (!available)
		return fail(err, "there is nothing to %s", verb);
	return *count <= available ||
	       fail(err, "cannot %s %" G_GUINT64_FORMAT ": only %" G_GUINT64_FORMAT " can be %sne",
		    verb, *count, available, verb);
}

static bool move_while_paused(struct repl *repl, const struct args *args, bool back, GError **err)
{
	const struct change *change = repl->history->open;
	size_t from = journal_position(repl->graph);
	guint shown_from = change->done;
	uint64_t count;

	if (!parse_steps(args, back ? change->done : change->rewrites->len - change->done, &count,
			 err))
		return false;
	if (back)
		stepper_go_back(repl->stepper, count);
	else if (!stepper_advance(repl->stepper, STRIDE_REWRITES, count, err))
		return false;
	interrupted = false;
	if (back && !repl->out->json) {
		g_autoptr(Diff) diff =
			diff_in_history(repl->graph, from, journal_position(repl->graph));

		print_diff(repl->out, diff, UNDO_DIFF_LIMIT);
	}
	view_progress(repl->out, repl->graph, change, shown_from, stepper_where(repl->stepper));
	return true;
}

static bool move(struct repl *repl, const struct args *args, bool back, GError **err)
{
	bool by_rewrite = args_flag(args, "rewrites");
	struct history *history = repl->history;
	uint64_t count;

	if (runner_paused_at(repl))
		return stepper_check_idle(repl->stepper, err);
	if (history->open)
		return move_while_paused(repl, args, back, err);
	if (!parse_steps(args, (back ? history_can_undo : history_can_redo)(history, by_rewrite),
			 &count, err))
		return false;
	json_t *commands_moved = json_array();

	for (uint64_t i = 0; i < count; i++) {
		const struct change *change =
			(back ? history_undo : history_redo)(history, by_rewrite);

		if (repl->out->json)
			json_array_append_new(commands_moved, json_text(change->command));
		else if (!by_rewrite || !change->runs->len)
			out_line(repl->out, "%s %s", back ? "undid" : "redid", change->command);
		else
			out_line(repl->out, "%s rewrite %u of %s: %s", back ? "undid" : "redid",
				 change->done + back, change->command,
				 change_rewrite(change, change->done - !back)->reason);
	}
	interrupted = false;
	if (repl->out->json)
		out_json(repl->out, json_pack("{so}", back ? "undone" : "redone", commands_moved));
	else
		json_decref(commands_moved);
	return true;
}

static bool undo_run(struct repl *repl, const struct args *args, GError **err)
{
	return move(repl, args, true, err);
}

const struct command cmd_undo = {
	.name = "undo",
	.topic = "Rewrite",
	.summary = "take back the latest commands or rewrites",
	.details = "There is no limit. While paused, it steps back by rewrites.",
	.example = "pass simplify; undo --rewrites 3",
	.params = { { "N", .optional = true } },
	.flags = { { "rewrites", 'r', .summary = "count single rewrites, not commands" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = undo_run,
};

static bool redo_run(struct repl *repl, const struct args *args, GError **err)
{
	return move(repl, args, false, err);
}

const struct command cmd_redo = {
	.name = "redo",
	.topic = "Rewrite",
	.summary = "make again what was undone",
	.details = "A new edit drops what could have been redone.",
	.example = "pass simplify; undo; redo",
	.params = { { "N", .optional = true } },
	.flags = { { "rewrites", 'r', .summary = "count single rewrites, not commands" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = redo_run,
};

/*
 * A selector is also tried on the graph as loaded, so that op:Identity finds those that are gone.
 */
static struct selection *select_ever(struct repl *repl, const char *text, GError **err)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Selection) now = selector_apply(repl->graph, repl->shapes, text, &error);
	g_autoptr(Selection) all = selection_new(repl->graph);
	size_t position = journal_position(repl->graph);

	selection_add_former(all, text);
	journal_seek(repl->graph, 0);
	g_autoptr(Selection) at_first = selector_apply(repl->graph, repl->shapes, text, NULL);

	journal_seek(repl->graph, position);
	if (now)
		selection_unite(all, now);
	if (at_first)
		selection_unite(all, at_first);
	if (!selection_is_empty(all))
		return g_steal_pointer(&all);
	if (error)
		error_set(err, "%s", error->message);
	else
		error_set(err, "nothing matches `%s`, now or as loaded", text);
	return NULL;
}

static bool history_run(struct repl *repl, const struct args *args, GError **err)
{
	if (!args_count(args)) {
		view_history(repl->out, repl->history);
		return true;
	}
	g_autoptr(Selection) selection = select_ever(repl, args_word(args, 0), err);
	g_autoptr(GArray) events = selection ? events_find(repl->history, selection) : NULL;

	if (events)
		view_events(repl->out, repl->history, events);
	return events;
}

const struct command cmd_history = {
	.name = "history",
	.topic = "Rewrite",
	.summary = "list what has been done, or what became of a node or value",
	.details = "X may be something that has been removed. A point such as 2.14 is rewrite 14 "
		   "of command 2.",
	.example = "pass simplify; history Identity_0",
	.params = { { "X", ARG_SELECTOR, .optional = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = history_run,
};

static bool diff_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *baseline = args_path(args, 0);
	g_autoptr(Diff) diff = diff_from_baseline(repl, baseline, err);

	if (diff)
		view_diff(repl->out, diff);
	return diff;
}

const struct command cmd_diff = {
	.name = "diff",
	.topic = "Rewrite",
	.summary = "compare with the graph as loaded, a point in the history, or a file",
	.details = "Lines with - are the other side's, and lines with + the graph's as it is now. "
		   "With a file, nodes are paired by structure and weights are compared.",
	.example = "pass simplify; diff 1.10",
	.params = { { "POINT|MODEL", ARG_FILE, .optional = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = diff_run,
};
