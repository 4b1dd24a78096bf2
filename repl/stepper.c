#include "repl/stepper.h"

#include "ir/graph/journal.h"
#include "passes/events.h"
#include "repl/pipeline.h"
#include "repl/runner.h"
#include "repl/scalars.h"
#include "repl/selector.h"

#include <math.h>

#define NO_RUN G_MAXUINT

struct stepper {
	struct repl *repl;
	GPtrArray *breakpoints;
	unsigned last_number;

	char *name; /* NULL unless paused */
	guint run;  /* that we are in; the number of runs at the end */
	bool has_moved;
	const struct breakpoint *hit;
};

static void forget_pass(struct breakpoint *breakpoint)
{
	g_clear_pointer(&breakpoint->before, selection_free);
	g_clear_pointer(&breakpoint->after, selection_free);
	breakpoint->run = NO_RUN;
}

static void breakpoint_free(gpointer data)
{
	struct breakpoint *breakpoint = data;

	forget_pass(breakpoint);
	g_clear_pointer(&breakpoint->given, selection_free);
	g_clear_pointer(&breakpoint->in_run, selection_free);
	g_free(breakpoint->text);
	g_free(breakpoint);
}

struct stepper *stepper_new(struct repl *repl)
{
	struct stepper *stepper = g_new(struct stepper, 1);

	*stepper = (struct stepper){ repl, g_ptr_array_new_with_free_func(breakpoint_free) };
	return stepper;
}

void stepper_free(struct stepper *stepper)
{
	g_ptr_array_unref(stepper->breakpoints);
	g_free(stepper->name);
	g_free(stepper);
}

const char *stepper_paused_in(const struct stepper *stepper)
{
	return runner_paused_at(stepper->repl) ? "run" : stepper->name;
}

bool stepper_check_idle(const struct stepper *stepper, GError **err)
{
	const char *paused = stepper_paused_in(stepper);

	return !paused || fail(err, "%s is paused; `continue` or `abort` first", paused);
}

bool stepper_check_paused(const struct stepper *stepper, GError **err)
{
	return stepper->name ||
	       fail(err, "nothing is paused; start with `run --step` or `pass --step NAME`");
}

struct stop stepper_where(const struct stepper *stepper)
{
	if (!stepper->name)
		return (struct stop){ 0 };
	return (struct stop){ stepper->hit ? "breakpoint" : "step", stepper->repl->history->open,
			      stepper->run, stepper->hit ? stepper->hit->number : 0 };
}

/* A pass that failed before any rewrite is still a place to stop at. */
static guint run_at_position(const struct change *change)
{
	guint run = change_run_of(change, change->done);

	return change->failure ? MIN(run, change->runs->len - 1) : run;
}

void stepper_start(struct stepper *stepper, const char *name, bool pauses)
{
	struct history *history = stepper->repl->history;

	stepper->name = g_strdup(name);
	stepper->run = 0;
	stepper->has_moved = false;
	stepper->hit = NULL;
	for (guint i = 0; i < stepper->breakpoints->len; i++)
		forget_pass(stepper->breakpoints->pdata[i]);
	if (pauses || stepper->breakpoints->len)
		change_seek(history, history->open, 0);
	else
		stepper->run = history->open->runs->len;
}

/* op:Gemm should also catch the Gemm that the pass is about to make, so we look ahead. */
static void evaluate_for_pass(struct stepper *stepper, struct breakpoint *breakpoint)
{
	struct repl *repl = stepper->repl;
	struct change *change = repl->history->open;
	guint done = change->done;

	forget_pass(breakpoint);
	breakpoint->run = stepper->run;
	breakpoint->before = selector_apply(repl->graph, repl->shapes, breakpoint->text, NULL);
	change_seek(repl->history, change, change_run(change, stepper->run)->end);
	breakpoint->after = selector_apply(repl->graph, repl->shapes, breakpoint->text, NULL);
	change_seek(repl->history, change, done);
}

static bool next_rewrite_touches(struct stepper *stepper, struct breakpoint *breakpoint)
{
	const struct change *change = stepper->repl->history->open;

	if (breakpoint->run != stepper->run)
		evaluate_for_pass(stepper, breakpoint);
	for (size_t i = change_position(change, change->done);
	     i < change_position(change, change->done + 1); i++) {
		const struct edit *edit = journal_entry(stepper->repl->graph, i);
		bool makes = edit->kind == EDIT_PLACE_NODE
				     ? !edit->node->attached
				     : edit->kind == EDIT_DEFINITION || edit->kind == EDIT_OP_TYPE;

		if (edit_touches(edit, breakpoint->given) ||
		    edit_touches(edit, breakpoint->before) ||
		    (makes && edit_touches(edit, breakpoint->after)))
			return true;
	}
	return false;
}

/* A pipeline comes back to a pass many times, so only its first turn stops without work to do. */
static bool is_at_start_of(const struct change *change, guint index, const char *pass)
{
	const struct pass_run *run = change_run(change, index);

	if (strcmp(run->name, pass) != 0 || change->done != run->first)
		return false;
	for (guint i = 0; run->first == run->end && i < index; i++)
		if (change_run(change, i)->name == run->name)
			return false;
	return true;
}

static bool hits_breakpoint(struct stepper *stepper)
{
	const struct change *change = stepper->repl->history->open;
	bool has_rewrite = change->done < change_run(change, stepper->run)->end;

	for (guint i = 0; i < stepper->breakpoints->len && !stepper->hit; i++) {
		struct breakpoint *breakpoint = stepper->breakpoints->pdata[i];

		if (breakpoint->at_pass ? is_at_start_of(change, stepper->run, breakpoint->text)
					: has_rewrite && breakpoint->given &&
						  next_rewrite_touches(stepper, breakpoint)) {
			breakpoint->hits++;
			stepper->hit = breakpoint;
		}
	}
	return stepper->hit;
}

static bool finish(struct stepper *stepper, GError **err)
{
	struct history *history = stepper->repl->history;

	if (history->open->failure) {
		error_set(err, "%s", history->open->failure);
		g_clear_pointer(&stepper->name, g_free);
		history_keep_verified(history);
		return false;
	}
	g_clear_pointer(&stepper->name, g_free);
	history_commit(history);
	return true;
}

bool stepper_advance(struct stepper *stepper, enum stride stride, uint64_t count, GError **err)
{
	struct history *history = stepper->repl->history;
	struct change *change = history->open;
	guint first_run = stepper->run, first_done = change->done;
	bool leaves_stop = stepper->has_moved;

	stepper->hit = NULL;
	stepper->has_moved = true;
	for (; stepper->run < change->runs->len; leaves_stop = false) {
		bool has_rewrite = change->done < change_run(change, stepper->run)->end;
		bool is_last = change->failure && stepper->run + 1 == change->runs->len;
		bool stride_ends = stride == STRIDE_REWRITES
					   ? change->done - first_done >= count
					   : stride == STRIDE_PASS && stepper->run > first_run;

		if ((stride_ends || interrupted) && (has_rewrite || is_last))
			return true;
		if (!leaves_stop && !stride_ends && hits_breakpoint(stepper))
			return true;
		if (has_rewrite)
			change_seek(history, change, change->done + 1);
		else
			stepper->run++;
	}
	return finish(stepper, err);
}

void stepper_go_back(struct stepper *stepper, guint count)
{
	struct history *history = stepper->repl->history;

	change_seek(history, history->open, history->open->done - count);
	stepper->run = run_at_position(history->open);
	stepper->hit = NULL;
}

void stepper_abort(struct stepper *stepper)
{
	g_clear_pointer(&stepper->name, g_free);
	history_abandon(stepper->repl->history);
}

const GPtrArray *stepper_breakpoints(const struct stepper *stepper)
{
	return stepper->breakpoints;
}

static const struct breakpoint *add(struct stepper *stepper, struct breakpoint breakpoint,
				    const char *text)
{
	breakpoint.text = g_strdup(text);
	breakpoint.number = ++stepper->last_number;
	g_ptr_array_add(stepper->breakpoints, g_memdup2(&breakpoint, sizeof(breakpoint)));
	return stepper->breakpoints->pdata[stepper->breakpoints->len - 1];
}

const struct breakpoint *stepper_watch(struct stepper *stepper, const char *text, GError **err)
{
	struct breakpoint watch = { .run = NO_RUN };

	if (!parse_real(text, &watch.limit) || watch.limit < 0) {
		error_set(err, "expected nan, inf or a magnitude such as 65504, not `%s`", text);
		return NULL;
	}
	watch.alarm = isnan(watch.limit) ? ALARM_NAN : isinf(watch.limit) ? ALARM_INF : ALARM_LARGE;
	return add(stepper, watch, text);
}

const struct breakpoint *stepper_break(struct stepper *stepper, const char *text, GError **err)
{
	struct breakpoint breakpoint = { .at_pass = pass_find(text), .run = NO_RUN };

	if (!breakpoint.at_pass &&
	    !(breakpoint.given =
		      selector_apply(stepper->repl->graph, stepper->repl->shapes, text, err)))
		return NULL;
	return add(stepper, breakpoint, text);
}

void stepper_delete(struct stepper *stepper, guint index)
{
	if (stepper->hit == stepper->breakpoints->pdata[index])
		stepper->hit = NULL;
	g_ptr_array_remove_index(stepper->breakpoints, index);
}
