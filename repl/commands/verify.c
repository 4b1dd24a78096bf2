/* Holding the graph against the one that was loaded. */
#include "repl/faults/verifying.h"
#include "repl/runner.h"
#include "repl/tolerance.h"
#include "views/verdict.h"

static bool verify_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *archive = args_path(args, 0);
	g_autoptr(Engines) spare = runner_spare_engines(repl);
	g_autoptr(Verifier) verifier = verifier_for(repl, spare ? spare : repl->engines, args,
						    loaded_position(repl), archive, err);
	g_autoptr(Verdict) verdict = verifier ? verifier_judge(verifier, err) : NULL;

	if (!verdict || !verifier_explain(verifier, verdict, err))
		return false;
	view_verdict(repl->out, verdict);
	repl->answer_value = verdict->first.value;
	repl->answer_node = verdict->first.value ? verdict->first.value->producer : NULL;
	if (verdict->agrees)
		return true;
	return fail(err, "the graph %s; `bisect` finds the rewrite",
		    verdict_complaint(verdict)->failure ? "no longer runs"
							: "differs from the one that was loaded");
}

const struct command cmd_verify = {
	.name = "verify",
	.topic = "Find a fault",
	.summary = "check that the graph still gives what it gave as loaded",
	.details =
		"Both run on the inputs of the file or of the last run, and at a second size where "
		"sizes are dynamic. If an output differs, it names the earliest value that does.",
	.example = "pass simplify; verify",
	.params = { { "FILE.npz", ARG_FILE, .optional = true } },
	.flags = { TOLERANCE_FLAGS },
	.traits = CMD_NEEDS_GRAPH,
	.run = verify_run,
};
