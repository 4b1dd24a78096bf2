/* Asking what a model costs. */
#include "views/cost.h"

#include "repl/command.h"

static bool cost_run(struct repl *repl, const struct args *args, GError **err)
{
	const char *by = args_flag(args, "by"), *levels = args_flag(args, "depth");
	int grouping = by ? parse_choice(by, "op|scope", err) : levels ? COST_BY_SCOPE : COST_BY_OP;
	uint64_t depth = 0;

	if (grouping < 0 || (levels && !parse_count(levels, "the depth", 1, &depth, err)))
		return false;
	if (levels && grouping == COST_BY_OP)
		return fail(err, "--depth counts levels of scopes, so it needs --by scope");
	g_autoptr(Selection) selection = args_count(args)
						 ? args_select_some(repl, args, 0, G_MAXUINT, err)
						 : selection_of_all(repl->graph);
	g_autoptr(Cost) cost = selection ? cost_find(selection, repl->shapes, grouping, err) : NULL;

	if (!cost)
		return false;
	view_cost(repl->out, cost, depth);
	return true;
}

const struct command cmd_cost = {
	.name = "cost",
	.topic = "Look",
	.summary = "count parameters, multiply-accumulates and peak memory",
	.details =
		"MACs are those of convolutions, matrix products, recurrences and attention. The "
		"peak is for program order, with each tensor freed after its last use. Until "
		"`bind` gives the sizes, totals are formulas and figures are for sample sizes.",
	.example = "cost --by scope --depth 2",
	.params = { { "SEL", ARG_SELECTOR, .optional = true, .repeats = true } },
	.flags = { { "by", .value = { "op|scope", ARG_CHOICE, .choices = "op|scope" },
		     .summary = "what the rows are" },
		   { "depth", .value = { "N" }, .summary = "show N levels of scopes" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = cost_run,
};
