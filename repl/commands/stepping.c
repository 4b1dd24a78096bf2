/* Moving through a paused pass or run. */
#include "repl/command.h"
#include "repl/runner.h"

static bool advance(struct repl *repl, enum stride stride, uint64_t count, GError **err)
{
	if (runner_paused_at(repl))
		return runner_advance(repl, stride, count, err);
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
	.summary = "make the next rewrite, or compute the next node",
	.details = "Every question works while paused, and in a pass `undo` steps back.",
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
	.summary = "finish the current pass, or run over a module or a block",
	.details = "Pauses before the next pass that has work to do. In a run it computes the node "
		   "in hand with its blocks, or the outermost module that begins there. A "
		   "breakpoint stops it sooner.",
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
	.details = "At the end of a pass, the whole command becomes one entry of the history.",
	.example = "pass --step simplify; continue",
	.traits = CMD_NEEDS_GRAPH,
	.run = continue_run,
};

static bool abort_run(struct repl *repl, const struct args *args, GError **err)
{
	if (runner_paused_at(repl)) {
		runner_abort(repl);
		if (repl->out->json)
			out_json(repl->out, json_pack("{sn si}", "stopped", "undone", 0));
		else
			out_line(repl->out, "aborted the run");
		return true;
	}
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
	if (runner_paused_at(repl))
		return runner_where(repl, err);
	view_where(repl->out, stepper_where(repl->stepper));
	return true;
}

const struct command cmd_where = {
	.name = "where",
	.topic = "Paused",
	.summary = "say where we are paused",
	.details = "The node in hand. In a pass, the reason for the next rewrite; in a run, its "
		   "inputs, its module, its source line and the calls, branches and iterations "
		   "around it.",
	.example = "pass --step simplify; where",
	.traits = CMD_NEEDS_GRAPH,
	.run = where_run,
};
