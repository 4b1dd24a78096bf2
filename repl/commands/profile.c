/* Measuring where a run spends its time and memory. */
#include "views/profile.h"

#include "repl/command.h"
#include "repl/runner.h"

enum {
	MAX_RUNS = 1000
};

static bool take_count(const struct args *args, const char *flag, uint64_t *count, GError **err)
{
	g_autofree char *what = g_strconcat("--", flag, NULL);

	return !args_flag(args, flag) || parse_count(args_flag(args, flag), what, 1, count, err);
}

static bool take_options(const struct args *args, struct profile_report *report, uint64_t *runs,
			 GError **err)
{
	const char *by = args_flag(args, "by");
	int grouping = by                         ? parse_choice(by, "node|op|scope", err)
		       : args_flag(args, "depth") ? PROFILE_BY_SCOPE
						  : PROFILE_BY_NODE;

	if (grouping < 0 || !take_count(args, "depth", &report->depth, err) ||
	    !take_count(args, "top", &report->top, err) || !take_count(args, "runs", runs, err))
		return false;
	if (*runs > MAX_RUNS)
		return fail(err, "--runs is at most %d", MAX_RUNS);
	report->grouping = grouping;
	return !report->depth || grouping == PROFILE_BY_SCOPE ||
	       fail(err, "--depth counts levels of scopes, so it needs --by scope");
}

static bool forget_profile(struct repl *repl)
{
	repl_keep_profile(repl, NULL);
	if (repl->out->json)
		out_json(repl->out, json_object());
	return true;
}

static bool profile_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *path = args_flag_path(args, "output");
	struct profile_report report = { .file = path };
	uint64_t runs = 0;

	if (args_flag(args, "clear"))
		return forget_profile(repl);
	if (runner_paused_at(repl))
		return fail(err, "a run is paused; `continue` or `abort` it first");
	if (!take_options(args, &report, &runs, err))
		return false;
	g_autoptr(Selection) selection = args_count(args)
						 ? args_select_some(repl, args, 0, G_MAXUINT, err)
						 : selection_of_all(repl->graph);

	if (!selection || !(report.feed = runner_feed(repl, err)))
		return false;
	g_autoptr(Profile) profile =
		profile_take(runner_request(repl, report.feed, RUN_BY_NODE), runs, err);

	if (!profile || (path && !write_chrome_trace(profile, path, err)))
		return false;
	g_autoptr(GPtrArray) rows =
		profile_rows(profile, selection, report.grouping, &report.total);

	report.profile = profile;
	report.rows = rows;
	view_profile(repl->out, &report);
	repl->answer_node = report.total.node;
	repl_keep_profile(repl, g_steal_pointer(&profile));
	return true;
}

const struct command cmd_profile = {
	.name = "profile",
	.topic = "Run",
	.summary = "measure the time and memory of each node",
	.details = "Runs node by node on the last run's inputs, and sets the figures beside those "
		   "of `cost`. Until the graph changes, `render` and the full-screen view colour "
		   "nodes by their time.",
	.example = "profile --by op --runs 2",
	.params = { { "SEL", ARG_SELECTOR, .optional = true, .repeats = true } },
	.flags = { { "by", .value = { "node|op|scope", ARG_CHOICE, .choices = "node|op|scope" },
		     .summary = "what the rows are" },
		   { "depth", .value = { "N" }, .summary = "show N levels of scopes" },
		   { "top", .value = { "N" }, .summary = "show the N slowest rows" },
		   { "runs", .value = { "N" }, .summary = "take the medians of N runs" },
		   { "output", 'o', { "FILE.json", ARG_FILE }, "write a Chrome trace" },
		   { "clear", .summary = "only take the colours away" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = profile_run,
};
