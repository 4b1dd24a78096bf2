/* Moving through a paused pass. */
#include "repl/command.h"
#include "repl/pipeline.h"
#include "repl/stepper.h"
#include "views/table.h"

static bool advance(struct repl *repl, enum stride stride, uint64_t count, GError **err)
{
	if (!stepper_check_paused(repl->stepper, err))
		return false;
	const struct change *change = repl->history->open;
	guint from = change->done;

	if (!stepper_advance(repl->stepper, stride, count, err))
		return false;
	/* Ctrl-C is one more way to pause. */
	interrupted = false;
	view_progress(repl->out, repl->graph, change,
		      stride == STRIDE_REWRITES ? from : change->done,
		      stepper_where(repl->stepper));
	return true;
}

static bool step_run(struct repl *repl, const struct args *args, GError **err)
{
	uint64_t count = 1;

	return (!args_count(args) || parse_count(args_word(args, 0), "N", 1, &count, err)) &&
	       advance(repl, STRIDE_REWRITES, count, err);
}

const struct command cmd_step = {
	.name = "step",
	.topic = "Paused",
	.summary = "make the next rewrite, and show it with its reason",
	.details = "Every question works while paused, and `undo` steps back.",
	.example = "pass --step simplify; step 2",
	.params = { { "N", .optional = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = step_run,
};

static bool next_run(struct repl *repl, const struct args *args, GError **err)
{
	return advance(repl, STRIDE_PASS, 0, err);
}

const struct command cmd_next = {
	.name = "next",
	.topic = "Paused",
	.summary = "finish the current pass",
	.details = "Pauses before the next pass that has work to do, or at a breakpoint.",
	.example = "pass --step simplify; next",
	.traits = CMD_NEEDS_GRAPH,
	.run = next_run,
};

static bool continue_run(struct repl *repl, const struct args *args, GError **err)
{
	return advance(repl, STRIDE_ALL, 0, err);
}

const struct command cmd_continue = {
	.name = "continue",
	.topic = "Paused",
	.summary = "run on to a breakpoint or to the end",
	.details = "At the end, the whole command becomes one entry of the history.",
	.example = "pass --step simplify; continue",
	.traits = CMD_NEEDS_GRAPH,
	.run = continue_run,
};

static bool abort_run(struct repl *repl, const struct args *args, GError **err)
{
	if (!stepper_check_paused(repl->stepper, err))
		return false;
	guint undone = repl->history->open->done;

	stepper_abort(repl->stepper);
	if (repl->out->json)
		out_json(repl->out, json_pack("{sn sI}", "stopped", "undone", (json_int_t)undone));
	else
		out_line(repl->out, "aborted; %u rewrite%s undone", undone, plural(undone));
	return true;
}

const struct command cmd_abort = {
	.name = "abort",
	.topic = "Paused",
	.summary = "stop, and restore the graph",
	.details = "The graph and its history are as they were before the paused command.",
	.example = "pass --step simplify; abort",
	.traits = CMD_NEEDS_GRAPH,
	.run = abort_run,
};

static bool where_run(struct repl *repl, const struct args *args, GError **err)
{
	view_where(repl->out, stepper_where(repl->stepper));
	return true;
}

const struct command cmd_where = {
	.name = "where",
	.topic = "Paused",
	.summary = "say where we are paused",
	.details = "The pass, the node in hand, and the reason for the next rewrite.",
	.example = "pass --step simplify; where",
	.traits = CMD_NEEDS_GRAPH,
	.run = where_run,
};

static void list_breakpoints(struct repl *repl, guint first, bool in_text)
{
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);
	json_auto_t *list = json_array();
	g_autoptr(Table) table = table_new(repl->out, "lll");

	for (guint i = first; i < breakpoints->len; i++) {
		const struct breakpoint *breakpoint = breakpoints->pdata[i];

		json_array_append_new(list, json_pack("{sI ss so sI}", "number",
						      (json_int_t)breakpoint->number, "kind",
						      breakpoint->at_pass ? "pass" : "selection",
						      "at", json_text(breakpoint->text), "hits",
						      (json_int_t)breakpoint->hits));
		if (repl->out->json || !in_text)
			continue;
		table_printf(table, STYLE_FAINT, "breakpoint %u", breakpoint->number);
		table_printf(table, STYLE_PLAIN,
			     breakpoint->at_pass ? "at the pass %s" : "before a rewrite of %s",
			     breakpoint->text);
		if (breakpoint->hits)
			table_printf(table, STYLE_FAINT, "hit %" G_GUINT64_FORMAT " time%s",
				     breakpoint->hits, plural((gint64)breakpoint->hits));
		else
			table_text(table, STYLE_FAINT, "");
	}
	if (repl->out->json)
		out_json(repl->out, json_pack("{sO}", "breakpoints", list));
	else if (!breakpoints->len && in_text)
		out_line(repl->out, "no breakpoints");
}

static bool break_run(struct repl *repl, const struct args *args, GError **err)
{
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);
	guint before = breakpoints->len;

	for (guint i = 0; i < args_count(args); i++) {
		if (stepper_break(repl->stepper, args_word(args, i), err))
			continue;
		while (breakpoints->len > before)
			stepper_delete(repl->stepper, before);
		return false;
	}
	list_breakpoints(repl, args_count(args) ? before : 0, true);
	return true;
}

const struct command cmd_break = {
	.name = "break",
	.topic = "Paused",
	.summary = "stop at a pass, or before a rewrite that touches a selection",
	.details = "A rewrite touches what it makes, changes or removes. With no argument, lists "
		   "the breakpoints.",
	.example = "break scope:layer4",
	.params = { { "PASS|SEL", ARG_SELECTOR, .optional = true, .repeats = true,
		      .complete = complete_pass } },
	.traits = CMD_NEEDS_GRAPH,
	.run = break_run,
};

static bool delete_run(struct repl *repl, const struct args *args, GError **err)
{
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);
	guint before = breakpoints->len;
	uint64_t number = 0;

	if (args_count(args) && !parse_count(args_word(args, 0), "N", 1, &number, err))
		return false;
	for (guint i = before; i-- > 0;)
		if (!number || ((struct breakpoint *)breakpoints->pdata[i])->number == number)
			stepper_delete(repl->stepper, i);
	if (number && breakpoints->len == before)
		return fail(err, "there is no breakpoint %" G_GUINT64_FORMAT "; `break` lists them",
			    number);
	list_breakpoints(repl, 0, false);
	return true;
}

const struct command cmd_delete = {
	.name = "delete",
	.topic = "Paused",
	.summary = "delete a breakpoint, or all of them",
	.details = "`break` lists them with their numbers.",
	.example = "break op:Conv; delete 1",
	.params = { { "N", .optional = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = delete_run,
};
