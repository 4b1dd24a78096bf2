#include "repl/faults/criterion.h"

#include "ir/formats/open.h"
#include "ir/graph/paddle.h"
#include "ir/graph/progress.h"
#include "ir/graph/torch.h"
#include "repl/faults/line_check.h"
#include "repl/faults/program_check.h"
#include "repl/faults/verifying.h"
#include "views/verdict.h"

/* One of the three checks is set. */
struct criterion {
	struct repl *repl;
	const char *command;
	struct verifier *verifier;
	struct line_check *line;
	struct program_check *program;

	GRegex *pattern;       /* may be NULL */
	struct engines *spare; /* likewise */
	char *archive;
	struct run_start start;
	size_t origin;

	unsigned count;
	gint64 began;
	struct progress_watcher watcher; /* it hears of the checks, and not of their runs */
	bool has_reported;
};

const char *saved_extension(const struct graph *graph)
{
	if (graph_is_paddle(graph))
		return !strcmp(graph->format, FORMAT_NAME_PIR) ? ".json" : ".pdmodel";
	return graph_is_torch(graph) ? ".pt" : ".onnx";
}

void criterion_free(struct criterion *criterion)
{
	if (criterion->has_reported)
		criterion->watcher.listener(NULL, 0, 0, criterion->watcher.data);
	progress_watch(criterion->watcher);
	g_clear_pointer(&criterion->verifier, verifier_free);
	g_clear_pointer(&criterion->line, line_check_free);
	g_clear_pointer(&criterion->program, program_check_free);
	g_clear_pointer(&criterion->pattern, g_regex_unref);
	g_clear_pointer(&criterion->spare, engines_free);
	g_free(criterion->archive);
	g_free(criterion);
}

/* One word is a whole line, and several are one command. */
static char *line_of(const struct args *args)
{
	if (args_count(args) < 2)
		return g_strdup(args_word(args, 0));
	GString *line = g_string_new(NULL);

	for (guint i = 0; i < args_count(args); i++)
		append_word(line, args_word(args, i));
	return g_string_free(line, false);
}

static bool take_program(struct criterion *criterion, const struct args *args, GError **err)
{
	if (!args_count(args))
		return fail(err, "--exec needs a program");
	GStrv words = g_new0(char *, args_count(args) + 1);

	for (guint i = 0; i < args_count(args); i++)
		words[i] = args_path(args, i);
	criterion->program = program_check_new(words, saved_extension(criterion->repl->graph), err);
	return criterion->program;
}

static bool take_line(struct criterion *criterion, const struct args *args, GError **err)
{
	g_autofree char *line = line_of(args);

	if (!(criterion->line = line_check_new(criterion->repl, line, err)))
		return false;
	criterion->start = line_check_start(criterion->line, criterion->start);
	if (line_check_sets_engines(criterion->line) && !criterion->spare)
		criterion->spare = engines_like(criterion->repl->engines);
	return true;
}

/* A graph that has been cut since the last run has inputs, and data for them, of its own. */
static void drop_unfit_archive(struct criterion *criterion)
{
	struct candidate whole = criterion_candidate(criterion);
	g_autoptr(Feed) feed = whole.start.archive ? candidate_feed(&whole, NULL) : NULL;

	if (whole.start.archive && !feed) {
		runner_note_unfit_archive(criterion->repl);
		criterion->start.archive = NULL;
	}
}

struct criterion *criterion_new(struct repl *repl, const struct args *args, bool verifies,
				GError **err)
{
	g_autoptr(Criterion) criterion = g_new(struct criterion, 1);
	const char *pattern = args_flag(args, "match");

	*criterion =
		(struct criterion){ repl,
				    args->command->name,
				    .spare = runner_spare_engines(repl),
				    .archive = args_flag_path(args, "inputs"),
				    .start = runner_last_start(repl),
				    .origin = loaded_position(repl),
				    .began = g_get_monotonic_time(),
				    .watcher = progress_watch((struct progress_watcher){ 0 }) };
	if (repl->complaint) {
		error_set(err, "a check cannot use `%s`", criterion->command);
		return NULL;
	}
	if ((repl->history->open && !stepper_check_idle(repl->stepper, err)) ||
	    (pattern && !(criterion->pattern = g_regex_new(pattern, G_REGEX_MULTILINE, 0, err))))
		return NULL;
	if (criterion->archive)
		criterion->start.archive = criterion->archive;
	else if (!verifies)
		drop_unfit_archive(criterion);
	bool done;

	if (args_flag(args, "exec"))
		done = take_program(criterion, args, err);
	else if (args_count(args) || !verifies)
		done = take_line(criterion, args, err);
	else
		done = (criterion->verifier =
				verifier_for(repl, criterion_engines(criterion), args,
					     criterion->origin, criterion->archive, err));
	return done ? g_steal_pointer(&criterion) : NULL;
}

struct candidate criterion_candidate(const struct criterion *criterion)
{
	return (struct candidate){ criterion->repl->graph, criterion->repl->shapes,
				   criterion->origin, criterion->start };
}

struct engines *criterion_engines(const struct criterion *criterion)
{
	return criterion->spare ? criterion->spare : criterion->repl->engines;
}

unsigned criterion_count(const struct criterion *criterion)
{
	return criterion->count;
}

static void report_progress(struct criterion *criterion, const struct graph *graph)
{
	if (!criterion->watcher.listener ||
	    g_get_monotonic_time() - criterion->began < G_USEC_PER_SEC / 4)
		return;
	g_autofree char *what = g_strdup_printf(
		"%s: check %u, of %" G_GUINT64_FORMAT " node%s", criterion->command,
		criterion->count, graph->n_live_nodes, plural((gint64)graph->n_live_nodes));

	criterion->watcher.listener(what, 0, 0, criterion->watcher.data);
	criterion->has_reported = true;
}

static bool try_verifier(struct verifier *verifier, struct finding *finding, GError **err)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Verdict) verdict = verifier_judge(verifier, &error);

	if (!verdict)
		finding_set(finding, RESULT_UNTESTABLE, g_strdup(error->message));
	else if (!verdict->agrees)
		finding_set(finding, RESULT_FAILS, verdict_text(verdict));
	return keep_going(err);
}

static bool matches(const GRegex *pattern, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);

	return g_regex_match(pattern, valid, 0, NULL);
}

struct finding *criterion_try(struct criterion *criterion, const struct candidate *candidate,
			      GError **err)
{
	g_autoptr(Finding) finding = finding_new();
	struct engines *engines = criterion_engines(criterion);

	criterion->count++;
	report_progress(criterion, candidate->graph);
	if (criterion->verifier ? !try_verifier(criterion->verifier, finding, err)
	    : criterion->line
		    ? !line_check_try(criterion->line, engines, candidate, finding, err)
		    : !program_check_try(criterion->program, engines, candidate, finding, err))
		return NULL;
	if (criterion->pattern && finding->result == RESULT_FAILS &&
	    !matches(criterion->pattern, finding->message) &&
	    !matches(criterion->pattern, finding->output))
		finding_set(finding, RESULT_UNTESTABLE,
			    g_strconcat("the failure does not match: ", finding->message, NULL));
	return g_steal_pointer(&finding);
}

char *criterion_line(const struct criterion *criterion, const char *model, const char *inputs)
{
	if (criterion->program)
		return program_check_line(criterion->program, model, inputs);
	g_autofree char *text = line_check_text(
		criterion->line, (struct run_start){ inputs, criterion->start.seed });
	GString *line = g_string_new("nndb");

	append_shell_word(line, model);
	append_shell_word(line, "-c");
	append_shell_word(line, text);
	return g_string_free(line, false);
}

bool criterion_fails_on_files(struct criterion *criterion, const char *model, const char *inputs)
{
	struct engines *engines = criterion_engines(criterion);

	if (criterion->program)
		return true;
	g_autoptr(Graph) graph = graph_open(model, (struct open_options){ engines }, NULL);
	g_autoptr(Shapes) shapes = graph ? shapes_new(graph) : NULL;
	g_autoptr(Finding) finding = finding_new();
	struct candidate saved = { graph, shapes, 0, { inputs, criterion->start.seed } };

	return graph && (!line_check_try(criterion->line, engines, &saved, finding, NULL) ||
			 (finding->result == RESULT_FAILS && finding->is_about_model));
}
