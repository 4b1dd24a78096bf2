/* Searching the history for the rewrite at which a check begins to fail. */
#include "ir/graph/journal.h"
#include "passes/faults/samples.h"
#include "repl/faults/criterion.h"
#include "repl/tolerance.h"
#include "views/culprits.h"

/* State N is the graph with the first N rewrites. */
struct bisection {
	struct repl *repl;
	struct criterion *criterion;
	GArray *points; /* struct history_point: the rewrites in force */
	guint good, bad;
	struct bitset *untestable;
	struct finding *at_bad;
};

static GArray *list_points(const struct history *history)
{
	GArray *points = g_array_new(false, false, sizeof(struct history_point));

	for (struct history_point point = { 1 }; point.number <= history->done; point.number++)
		for (point.index = 0; point.index < history_numbered(history, point.number)->done;
		     point.index++)
			g_array_append_val(points, point);
	return points;
}

static size_t position_of(const struct bisection *bisection, guint state)
{
	if (!state)
		return 0;
	struct history_point last =
		g_array_index(bisection->points, struct history_point, state - 1);

	return change_position(history_numbered(bisection->repl->history, last.number),
			       last.index + 1);
}

static struct finding *try_state(struct bisection *bisection, guint state, GError **err)
{
	struct candidate candidate = criterion_candidate(bisection->criterion);

	journal_seek(candidate.graph, position_of(bisection, state));
	return criterion_try(bisection->criterion, &candidate, err);
}

static guint state_at(const struct bisection *bisection, size_t position)
{
	guint state = 0;

	while (position_of(bisection, state) < position)
		state++;
	return state;
}

/* A model may not run until `input` has described its inputs, and then the search starts there. */
static bool confirm_start(struct bisection *bisection, GError **err)
{
	guint declared =
		state_at(bisection, position_with_inputs_declared(bisection->repl->history));

	bisection->good = state_at(bisection, criterion_candidate(bisection->criterion).origin);
	for (;; bisection->good = declared) {
		bool is_tried = bisection->good == bisection->bad;
		g_autoptr(Finding) own =
			is_tried ? NULL : try_state(bisection, bisection->good, err);
		const struct finding *finding = is_tried ? bisection->at_bad : own;

		if (!finding || finding->result == RESULT_PASSES)
			return finding;
		if (bisection->good == declared)
			return fail(err, "the graph as loaded %s: %s",
				    finding->result == RESULT_FAILS ? "fails the check already"
								    : "cannot be tested",
				    finding->message);
	}
}

/*
 * The middle, or else a state that has not been found untestable at ever doubled distances from it,
 * since such states come in stretches. It is `good` if none is left.
 */
static guint next_state(const struct bisection *bisection)
{
	guint good = bisection->good, bad = bisection->bad, middle = good + (bad - good) / 2;

	for (guint away = 0; away < bad - good; away = MAX(2 * away, 1)) {
		if (middle + away < bad && !bitset_has(bisection->untestable, middle + away) &&
		    middle + away > good)
			return middle + away;
		if (middle - good > away && !bitset_has(bisection->untestable, middle - away))
			return middle - away;
	}
	for (guint state = good + 1; state < bad; state++)
		if (!bitset_has(bisection->untestable, state))
			return state;
	return good;
}

static bool search(struct bisection *bisection, GError **err)
{
	if (!(bisection->at_bad = try_state(bisection, bisection->bad, err)))
		return false;
	if (bisection->at_bad->result == RESULT_UNTESTABLE)
		return fail(err, "the graph cannot be tested: %s", bisection->at_bad->message);
	if (bisection->at_bad->result == RESULT_PASSES)
		return true;
	if (!confirm_start(bisection, err))
		return false;
	for (guint state; (state = next_state(bisection)) != bisection->good;) {
		g_autoptr(Finding) finding = try_state(bisection, state, err);

		if (!finding)
			return false;
		if (finding->result == RESULT_UNTESTABLE) {
			bitset_add(bisection->untestable, state);
		} else if (finding->result == RESULT_PASSES) {
			bisection->good = state;
		} else {
			bisection->bad = state;
			finding_free(bisection->at_bad);
			bisection->at_bad = g_steal_pointer(&finding);
		}
	}
	return true;
}

/*
 * To the node that the pass had in hand, or else to the first thing that the rewrite will change.
 */
static void point_cursor(struct repl *repl, struct history_point point, const struct diff *diff)
{
	const struct change *change = history_numbered(repl->history, point.number);
	const struct node *node = change_rewrite(change, point.index)->node;

	repl->answer_node = node && node_is_live(node) ? node : NULL;
	repl->answer_value = NULL;
	for (int removed = 1; removed >= 0; removed--) {
		for (guint i = 0; i < diff->list->len && !repl->answer_node && !repl->answer_value;
		     i++) {
			const struct diff_entry *entry =
				&g_array_index(diff->list, struct diff_entry, i);

			if (!entry->before || (removed && entry->after))
				continue;
			if (entry->node && entry->node->op != OP_RETURN)
				repl->answer_node = entry->node;
			else
				repl->answer_value = entry->value;
		}
	}
}

static void conclude(const struct bisection *bisection, guint checks)
{
	struct repl *repl = bisection->repl;
	struct bisection_report report = { repl->history, bisection->points->len, checks };
	g_autoptr(Diff) diff = NULL;

	if (bisection->at_bad->result == RESULT_FAILS) {
		if (runner_paused_at(repl))
			runner_abort(repl);
		report.diff = diff =
			diff_in_history(repl->graph, position_of(bisection, bisection->good),
					position_of(bisection, bisection->bad));
		for (guint state = bisection->points->len; state > bisection->good; state--)
			history_undo(repl->history, true);
		report.suspects =
			&g_array_index(bisection->points, struct history_point, bisection->good);
		report.n_suspects = bisection->bad - bisection->good;
		report.failure = bisection->at_bad->message;
		point_cursor(repl, *report.suspects, diff);
		/* The graph has changed, so it is too late to give up. */
		interrupted = false;
	}
	view_bisection(repl->out, &report);
}

static bool bisect_run(struct repl *repl, const struct args *args, GError **err)
{
	if (args_count(args) && (args_flag(args, "atol") || args_flag(args, "rtol")))
		return fail(
			err,
			"a tolerance is for the default check; put a CHECK with flags in quotes");
	g_autoptr(Criterion) criterion = criterion_new(repl, args, true, err);
	g_autoptr(GArray) points = list_points(repl->history);
	g_autoptr(Bitset) untestable = bitset_new(points->len + 1);
	struct bisection bisection = { repl, criterion, points, 0, points->len, untestable };
	size_t position = journal_position(repl->graph);
	bool done = criterion && search(&bisection, err);
	guint checks = criterion ? criterion_count(criterion) : 0;

	g_clear_pointer(&criterion, criterion_free);
	journal_seek(repl->graph, position);
	if (done)
		conclude(&bisection, checks);
	g_clear_pointer(&bisection.at_bad, finding_free);
	return done;
}

const struct command cmd_bisect = {
	.name = "bisect",
	.topic = "Find a fault",
	.summary = "find the rewrite or edit at which a check begins to fail",
	.details = "CHECK is `verify` unless it is given: nan, inf, a line of commands, or with "
		   "--exec a program, whose status 125 skips a graph. The graph is left just "
		   "before the guilty rewrite, and `redo` goes on from there.",
	.example = "pass simplify; bisect assert count op:Identity at-least 9",
	.params = { CRITERION_PARAM },
	.flags = { CRITERION_FLAGS, TOLERANCE_FLAGS },
	.traits = CMD_NEEDS_GRAPH,
	.run = bisect_run,
};
