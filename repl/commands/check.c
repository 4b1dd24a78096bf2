/* Asking what is wrong with the model. */
#include "passes/check.h"

#include "repl/command.h"
#include "views/problems.h"

static bool check_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Problems) problems = check_model(repl->graph, repl->shapes);

	if (!problems)
		return fail(err, "interrupted");
	view_problems(repl->out, problems);
	guint n_errors = count_errors(problems);

	return !n_errors || fail(err, "check found %u error%s", n_errors, plural(n_errors));
}

const struct command cmd_check = {
	.name = "check",
	.topic = "Look",
	.summary = "list everything that is wrong with the model",
	.details = "Errors are clashes of shapes or types, contradicted declarations, dangling or "
		   "repeated names, cycles and defective tensors. Unknown ops, missing weights and "
		   "dead nodes are warnings, which alone do not fail the command.",
	.example = "check",
	.traits = CMD_NEEDS_GRAPH,
	.run = check_run,
};
