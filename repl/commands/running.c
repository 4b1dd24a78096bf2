/* Starting a run. */
#include "repl/command.h"
#include "repl/runner.h"

static bool run_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *archive = args_count(args) ? args_path(args, 0) : NULL;
	struct run_start start = { archive, .pauses = args_flag(args, "step") };

	if (args_flag(args, "seed") &&
	    !parse_count(args_flag(args, "seed"), "the seed", 0, &start.seed, err))
		return false;
	return runner_start(repl, start, err);
}

const struct command cmd_run = {
	.name = "run",
	.topic = "Run",
	.summary = "run the model, up to a breakpoint or a watch",
	.details =
		"The inputs are those that the file has, by name; then those given to `input`; and "
		"seeded random values for the rest. `print` and `dump` then show any value.",
	.example = "run --step",
	.params = { { "FILE.npz", ARG_FILE, .optional = true } },
	.flags = { { "step", .summary = "pause before the first node" },
		   { "seed", .value = { "N" },
		     .summary = "for random inputs and random ops (0)" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = run_run,
};
