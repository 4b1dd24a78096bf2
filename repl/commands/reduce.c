/* Shrinking a model to the fewest nodes that still fail a check. */
#include "ir/formats/destination.h"
#include "ir/formats/file_name.h"
#include "ir/formats/npz_writer.h"
#include "ir/formats/save.h"
#include "ir/graph/journal.h"
#include "ir/graph/paddle.h"
#include "passes/faults/reduction.h"
#include "repl/faults/criterion.h"
#include "repl/faults/program_check.h"
#include "views/culprits.h"
#include "views/overview.h"

#include <unistd.h>

enum {
	USUAL_SECONDS = 600
};

typedef struct job {
	struct repl *repl;
	struct criterion *criterion;
	struct finding *original;
	char *model, *inputs, *command;
	uint64_t seconds;
	struct reduction_report report;
} Job;

static void job_clear(struct job *job)
{
	g_clear_pointer(&job->criterion, criterion_free);
	g_clear_pointer(&job->original, finding_free);
	g_free(job->model);
	g_free(job->inputs);
	g_free(job->command);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static volatile sig_atomic_t is_late;

/* The time limit ends a check that is under way, as Ctrl-C does. */
static void on_alarm(int number)
{
	is_late = interrupted = true;
}

static void set_clock(uint64_t seconds)
{
	if (seconds) {
		is_late = false;
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	}
	alarm(MIN(seconds, INT32_MAX));
}

/* A name that cannot be written is better refused before the search than after it. */
static bool name_files(struct job *job, const struct args *args, GError **err)
{
	const struct graph *graph = job->repl->graph;
	const char *loaded = model_path(graph);
	const char *own = saved_extension(graph);
	const char *archive = criterion_candidate(job->criterion).start.archive;
	g_autofree char *name = g_path_get_basename(loaded);
	g_autofree char *ending = g_strconcat(".reduced", own, NULL);

	if (!(job->model = args_flag_path(args, "output")))
		job->model = with_extension(name, ending);
	/* The command that reproduces the failure must not take it for a flag or a home folder. */
	if (*job->model == '-' || *job->model == '~') {
		g_autofree char *bare = job->model;

		job->model = g_strconcat("./", bare, NULL);
	}
	job->inputs = with_extension(job->model, ".npz");
	if (!has_extension(job->model, own) &&
	    !(graph_is_paddle(graph) && has_extension(job->model, ".onnx")))
		return fail(err, "cannot write %s: the name must end in %s", job->model, own);
	if (same_file(job->model, loaded))
		return fail(err, "%s is the model itself; give -o another name", job->model);
	if (archive && same_file(job->inputs, archive))
		return fail(err, "%s holds the model's inputs; give -o another name", archive);
	g_autoptr(NpzWriter) probe = npz_writer_new(job->inputs, err);

	return probe;
}

/* A cut carries its own data. */
static struct candidate cut_candidate(const struct job *job)
{
	struct candidate candidate = criterion_candidate(job->criterion);

	candidate.origin = journal_position(candidate.graph);
	candidate.start.archive = NULL;
	return candidate;
}

static bool fails_alike(void *context)
{
	struct job *job = context;
	struct candidate candidate = cut_candidate(job);
	g_autoptr(Finding) finding = criterion_try(job->criterion, &candidate, NULL);

	return finding && finding_is_like(finding, job->original);
}

static bool try_whole(struct job *job, GError **err)
{
	struct candidate whole = criterion_candidate(job->criterion);

	whole.origin = journal_position(whole.graph);
	if (!(job->original = criterion_try(job->criterion, &whole, err)))
		return false;
	enum result result = job->original->result;

	if (result == RESULT_UNTESTABLE ||
	    (result == RESULT_FAILS && !job->original->is_about_model))
		return fail(err, "the model cannot be tested: %s", job->original->message);
	return true;
}

/* Within the open change. */
static bool shrink(struct job *job, GError **err)
{
	struct repl *repl = job->repl;
	struct candidate whole = criterion_candidate(job->criterion);
	g_autoptr(Feed) feed = candidate_feed(&whole, whole.start.archive ? err : NULL);

	if (!feed && whole.start.archive)
		return false;
	g_autoptr(Cutter) cutter =
		cutter_new(repl->graph, repl->shapes, criterion_engines(job->criterion), feed);
	struct reduction reduction = { repl->history, cutter, job->original->node, fails_alike,
				       job };

	if (reduction.suspect && job->original->rounds)
		cutter_capture(cutter, reduction.suspect, job->original->rounds);
	struct cut cut = reduction_search(&reduction);
	g_autoptr(GPtrArray) nodes = cut.nodes;

	set_clock(0);
	job->report.stopped = !interrupted ? NULL : is_late ? "time-limit" : "interrupt";
	interrupted = false;
	cut.nodes = nodes;
	return cutter_apply(cutter, cut, &repl->graph->arena, err);
}

/* Neither file replaces an earlier one until both are whole. */
static bool write_files(struct job *job, GError **err)
{
	struct repl *repl = job->repl;
	struct candidate reduced = cut_candidate(job);
	g_autoptr(GError) unfed = NULL;
	g_autoptr(Feed) feed = candidate_feed(&reduced, &unfed);
	g_autoptr(NpzWriter) inputs = feed ? draft_inputs(feed, job->inputs, err) : NULL;
	struct save_options options = { .engines = criterion_engines(job->criterion) };
	g_auto(Saved) saved = { 0 };

	if (feed && !inputs)
		return false;
	if (!inputs || !npz_writer_names(inputs)->len)
		g_clear_pointer(&job->inputs, g_free);
	else if (!(options.companion = npz_writer_close(inputs, err)))
		return false;
	if (!graph_save(repl->graph, repl->shapes, job->model, options, &saved, err))
		return false;
	repl_note_all(repl, saved.remarks);
	if (unfed)
		repl_note(repl, "no inputs are written: %s", unfed->message);
	/* The files are in place, so it is too late to give up. */
	interrupted = false;
	return true;
}

static bool reduce(struct job *job, const struct args *args, GError **err)
{
	struct repl *repl = job->repl;
	g_autofree char *text = args_text(args);
	const struct change *change = history_begin(repl->history, text);

	if (!shrink(job, err) || !write_files(job, err)) {
		history_abandon(repl->history);
		return false;
	}
	if (runner_paused_at(repl))
		runner_abort(repl);
	history_add_rewrite(repl->history, change->command, NULL);
	history_commit(repl->history);
	job->report.failure = job->original->message;
	job->report.file = job->model;
	job->report.inputs = job->inputs;
	job->report.command = job->command =
		criterion_line(job->criterion, job->model, job->inputs);
	if (!job->report.stopped &&
	    !criterion_fails_on_files(job->criterion, job->model, job->inputs))
		repl_note(repl, "the graph fails the check here, but not when %s is opened anew",
			  job->model);
	repl->answer_node = job->original->node && node_is_live(job->original->node)
				    ? job->original->node
				    : repl->graph->main->last;
	/* The graph has changed, so it is too late to give up. */
	interrupted = false;
	return true;
}

static bool reduce_run(struct repl *repl, const struct args *args, GError **err)
{
	const char *limit = args_flag(args, "time-limit");
	g_auto(Job) job = { repl, .seconds = USUAL_SECONDS,
			    .report = { repl->graph, repl->graph->n_live_nodes } };

	if ((limit && !parse_count(limit, "the time limit in seconds", 1, &job.seconds, err)) ||
	    !(job.criterion = criterion_new(repl, args, false, err)) ||
	    !name_files(&job, args, err))
		return false;
	set_clock(job.seconds);
	bool done = try_whole(&job, err) &&
		    (job.original->result == RESULT_PASSES || reduce(&job, args, err));

	set_clock(0);
	if (is_late && interrupted) {
		interrupted = false;
		g_clear_error(err);
		return fail(err, "the time limit passed before the whole model was checked once");
	}
	job.report.checks = criterion_count(job.criterion);
	g_clear_pointer(&job.criterion, criterion_free);
	if (done)
		view_reduction(repl->out, &job.report);
	return done;
}

const struct command cmd_reduce = {
	.name = "reduce",
	.topic = "Find a fault",
	.summary = "shrink the model to the fewest nodes that still fail a check",
	.details = "CHECK is nan, inf, a line of commands, or with --exec a program; without it, a "
		   "run with the watches that are set. The result is written with its real inputs, "
		   "and becomes the graph until `undo`. Ctrl-C keeps the best so far.",
	.example = "reduce assert count op:MaxPool is 0 -o small.onnx",
	.params = { CRITERION_PARAM },
	.flags = { CRITERION_FLAGS,
		   { "output", 'o', { "FILE", ARG_FILE }, "in place of MODEL.reduced.onnx" },
		   { "time-limit", .value = { "SECONDS" }, .summary = "for the search (600)" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = reduce_run,
};
