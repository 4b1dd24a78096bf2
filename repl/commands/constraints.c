/* Asking which input sizes the model accepts. */
#include "views/constraints.h"

#include "repl/command.h"

static bool constraints_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Constraints) constraints = constraints_find(repl->graph, repl->shapes, err);

	if (!constraints)
		return false;
	view_constraints(repl->out, constraints);
	return true;
}

const struct command cmd_constraints = {
	.name = "constraints",
	.topic = "Shapes",
	.summary = "say which input sizes the model accepts",
	.details = "Each condition comes with the node that demands it. A run can succeed only if "
		   "all of them hold.",
	.example = "constraints",
	.traits = CMD_NEEDS_GRAPH,
	.run = constraints_run,
};
