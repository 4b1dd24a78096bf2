/* Where passes and runs stop. */
#include "ir/engines/protocol.h"
#include "repl/command.h"
#include "repl/pipeline.h"
#include "repl/stepper.h"
#include "views/table.h"

static const char *kind_of(const struct breakpoint *breakpoint)
{
	return breakpoint->alarm ? "watch" : breakpoint->at_pass ? "pass" : "selection";
}

static const char *introduction(const struct breakpoint *breakpoint)
{
	if (breakpoint->alarm)
		return breakpoint->alarm == ALARM_LARGE ? "after a node that gives more than"
							: "after a node that gives";
	return breakpoint->at_pass ? "at the pass" : "before a run or a rewrite of";
}

static void list_breakpoints(struct repl *repl, guint first, bool in_text)
{
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);
	json_auto_t *list = json_array();
	g_autoptr(Table) table = table_new(repl->out, "lll");

	for (guint i = first; i < breakpoints->len; i++) {
		const struct breakpoint *breakpoint = breakpoints->pdata[i];

		json_array_append_new(list, json_pack("{sI ss so sI}", "number",
						      (json_int_t)breakpoint->number, "kind",
						      kind_of(breakpoint), "at",
						      json_text(breakpoint->text), "hits",
						      (json_int_t)breakpoint->hits));
		if (repl->out->json || !in_text)
			continue;
		table_printf(table, STYLE_FAINT, "%s %u",
			     breakpoint->alarm ? "watch" : "breakpoint", breakpoint->number);
		table_printf(table, STYLE_PLAIN, "%s %s", introduction(breakpoint),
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
		if ((args->command == &cmd_watch ? stepper_watch : stepper_break)(
			    repl->stepper, args_word(args, i), err))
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
	.summary = "stop before a selection runs or is rewritten, or at a pass",
	.details = "A rewrite touches what it makes, changes or removes. With no argument, lists "
		   "the breakpoints.",
	.example = "break scope:layer4",
	.params = { { "PASS|SEL", ARG_SELECTOR, .optional = true, .repeats = true,
		      .complete = complete_pass } },
	.traits = CMD_NEEDS_GRAPH,
	.run = break_run,
};

static void complete_watch(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	g_ptr_array_add(words, "nan|inf");
}

const struct command cmd_watch = {
	.name = "watch",
	.topic = "Paused",
	.summary = "stop a run where NaN, an infinity or a large number is born",
	.details = "It stops after a node whose output has what its inputs had not. With no "
		   "argument, lists the watches and breakpoints.",
	.example = "watch nan inf 65504",
	.params = { { "nan|inf|MAGNITUDE", .optional = true, .repeats = true,
		      .complete = complete_watch } },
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
	.summary = "delete a breakpoint or a watch, or all of them",
	.details = "`break` lists them with their numbers.",
	.example = "break op:Conv; delete 1",
	.params = { { "N", .optional = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = delete_run,
};
