#include "repl/faults/verifying.h"

#include "ir/graph/journal.h"
#include "ir/graph/torch.h"
#include "repl/runner.h"
#include "repl/tolerance.h"
#include "views/verdict.h"

/* TorchScript says nothing of its inputs, so what the user has said first is part of the model. */
size_t loaded_position(const struct repl *repl)
{
	return MAX(repl->origin,
		   graph_is_torch(repl->graph) ? position_with_inputs_declared(repl->history) : 0);
}

struct verifier *verifier_for(struct repl *repl, struct engines *engines, const struct args *args,
			      size_t base, const char *archive, GError **err)
{
	struct run_start last = runner_last_start(repl);
	struct sample_request request = { repl->graph,
					  repl->shapes,
					  repl->history,
					  base,
					  archive ? NULL : runner_last_feed(repl),
					  archive ? archive : last.archive,
					  last.seed };
	struct tolerance tolerance = { 0 };

	if (!args_tolerance(args, &tolerance, err))
		return NULL;
	if (!archive && last.archive) {
		struct verifier *verifier = verifier_new(engines, &request, tolerance, NULL);

		if (verifier || !keep_going(err))
			return verifier;
		runner_note_unfit_archive(repl);
		request.archive = NULL;
	}
	return verifier_new(engines, &request, tolerance, err);
}

bool verifier_for_pass(struct repl *repl, const struct args *args, struct verifier **verifier,
		       GError **err)
{
	if (!args_flag(args, "verify"))
		return !(args_flag(args, "atol") || args_flag(args, "rtol")) ||
		       fail(err, "a tolerance needs --verify");
	*verifier =
		verifier_for(repl, repl->engines, args, journal_position(repl->graph), NULL, err);
	if (!*verifier && !interrupted)
		g_prefix_error(err, "cannot verify: ");
	return *verifier;
}

static void end_with(struct change *change, guint run, const struct verdict *verdict)
{
	g_autofree char *why = verdict_text(verdict);

	g_free(change->failure);
	change->failure = g_strdup_printf(
		"%s failed verification and was rolled back: %s%s", change_run(change, run)->name,
		why, change_run(change, run)->first ? "; the passes before it are kept" : "");
	change->verified = change_run(change, run)->first;
	g_array_set_size(change->rewrites, change_run(change, run)->end);
	g_array_set_size(change->runs, run + 1);
}

static void add_remark(struct change *change, const char *remark)
{
	if (!g_ptr_array_find_with_equal_func(change->remarks, remark, g_str_equal, NULL))
		g_ptr_array_add(change->remarks, g_strdup(remark));
}

static void add_remarks(struct change *change, const struct verdict *verdict)
{
	for (guint i = 0; i < verdict->remarks->len; i++)
		add_remark(change, verdict->remarks->pdata[i]);
	for (int i = 0; i < verdict->count; i++) {
		g_autofree char *skipped = outcome_skip_text(&verdict->outcomes[i]);

		if (skipped)
			add_remark(change, skipped);
	}
}

bool verify_passes(struct repl *repl, struct verifier *verifier, GError **err)
{
	struct change *change = repl->history->open;
	guint whole_runs = change->runs->len - (change->failure && change->runs->len);

	for (guint i = 0; i < whole_runs; i++) {
		const struct pass_run *run = change_run(change, i);

		if (run->first == run->end)
			continue;
		change_seek(repl->history, change, run->end);
		g_autoptr(Verdict) verdict = verifier_judge(verifier, err);

		if (!verdict || (!verdict->agrees && !verifier_explain(verifier, verdict, err))) {
			g_prefix_error(err, "cannot verify %s, so it was rolled back: ", run->name);
			return false;
		}
		if (!verdict->agrees) {
			end_with(change, i, verdict);
			return true;
		}
		add_remarks(change, verdict);
	}
	change_seek(repl->history, change, change->rewrites->len);
	return true;
}
