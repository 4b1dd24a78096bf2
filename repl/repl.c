#include "repl/repl.h"

#include "ir/formats/open.h"
#include "ir/graph/torch.h"
#include "passes/profile.h"
#include "repl/lets.h"
#include "repl/pipeline.h"
#include "repl/prompt.h"
#include "repl/runner.h"
#include "views/tui/tui.h"

#include <unistd.h>

void repl_init(struct repl *repl)
{
	*repl = (struct repl){
		.use_pager = true,
		.variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.engines = engines_new(),
		.pipelines = pipelines_new(),
		.lets = lets_new(),
		.dialect = -1,
		.quit_status = -1,
	};
}

void repl_open_trial(struct repl *trial, const struct repl *outer, struct graph *graph,
		     struct shapes *shapes, struct engines *engines)
{
	*trial = (struct repl){
		.graph = graph,
		.shapes = shapes,
		.history = history_new(graph),
		.stepper = stepper_new(trial),
		.runner = runner_new(),
		.engines = engines,
		.lets = lets_new(),
		.dialect = outer->dialect,
		.pipelines = outer->pipelines,
		.variables = outer->variables,
		.complaint = g_string_new(NULL),
		.colour = WHEN_NEVER,
		.source_depth = outer->source_depth,
		.redirected = true,
		.warned_stale = true,
		.quit_status = -1,
	};
}

void repl_close_trial(struct repl *trial)
{
	g_ptr_array_unref(trial->lets);
	runner_free(trial->runner);
	stepper_free(trial->stepper);
	history_free(trial->history);
	g_clear_pointer(&trial->profile, profile_free);
	g_clear_pointer(&trial->saved_over, data_file_free);
	g_string_free(trial->complaint, true);
}

static void note_missing_parts(const struct repl *repl)
{
	const GPtrArray *files = repl->graph->files;
	const struct data_file *first = NULL;
	guint missing = 0;

	for (guint i = 0; i < files->len; i++) {
		const struct data_file *file = files->pdata[i];

		if (file->unavailable && !missing++)
			first = file;
	}
	if (missing > 1)
		repl_note(repl,
			  "%u weights files are missing, such as %s (%s); the graph is all there",
			  missing, first->path, first->unavailable);
	else if (first)
		repl_note(repl, "the weights in %s are missing (%s); the graph is all there",
			  first->path, first->unavailable);
	if (!repl->graph->n_opsets && !strcmp(repl->graph->format, "onnx"))
		repl_note(
			repl,
			"the model imports no opset, so its ops are unknown; it may be truncated");
}

/* What opening TorchScript has decided by itself. */
static void note_choices(const struct repl *repl, guint libraries_before)
{
	const GPtrArray *libraries = repl->engines->settings.libraries;
	const char *method = repl->graph->main->name;

	for (guint i = libraries_before; i < libraries->len; i++)
		repl_note(repl, "the model needs an operator library, so %s is loaded",
			  (char *)libraries->pdata[i]);
	if (!strcmp(repl->graph->format, "torchscript") && !repl->method &&
	    strcmp(method, "forward") != 0)
		repl_note(repl,
			  "the module has no `forward`, so this is its first method, `%s`; "
			  "--method names another",
			  method);
}

/* A model that a trace has taken the place of. Only what belongs to the model is used of it. */
struct aside {
	struct repl state;
};

static void leave_views(struct repl *repl)
{
	g_clear_pointer(&repl->profile, profile_free);
	if (repl->tui)
		tui_drop_model(repl->tui);
	repl->answer_node = NULL;
	repl->answer_value = NULL;
}

static void close_model(struct repl *repl)
{
	g_clear_pointer(&repl->runner, runner_free);
	leave_views(repl);
	g_clear_pointer(&repl->stepper, stepper_free);
	g_clear_pointer(&repl->history, history_free);
	g_clear_pointer(&repl->shapes, shapes_free);
	g_clear_pointer(&repl->graph, graph_free);
	g_clear_pointer(&repl->saved_over, data_file_free);
	g_clear_pointer(&repl->method, g_free);
	g_clear_pointer(&repl->weights, g_free);
}

static void open_model(struct repl *repl, struct graph *graph)
{
	repl->graph = graph;
	repl->method = repl->weights = NULL;
	repl->shapes = shapes_new(graph);
	repl->history = history_new(graph);
	repl->stepper = stepper_new(repl);
	repl->runner = runner_new();
	repl->saved_over = NULL;
	repl->warned_stale = repl->is_trace = false;
}

static void restore_model(struct repl *repl)
{
	g_autofree struct aside *aside = repl->aside;
	const struct repl *was = &aside->state;

	repl->graph = was->graph;
	repl->method = was->method;
	repl->weights = was->weights;
	repl->shapes = was->shapes;
	repl->history = was->history;
	repl->saved = was->saved;
	repl->stepper = was->stepper;
	repl->runner = was->runner;
	repl->saved_over = was->saved_over;
	repl->warned_stale = was->warned_stale;
	repl->is_trace = was->is_trace;
	repl->aside = was->aside;
}

void repl_open_trace(struct repl *repl, struct graph *graph)
{
	if (repl->graph) {
		runner_abort(repl);
		leave_views(repl);
		repl->aside = g_memdup2(&(struct aside){ *repl }, sizeof(struct aside));
	}
	open_model(repl, graph);
	lets_give_way(repl);
	repl->is_trace = true;
	/* No state of it is on disk. */
	repl->saved = (struct history_mark){ UINT64_MAX };
}

void repl_close_trace(struct repl *repl)
{
	close_model(repl);
	restore_model(repl);
	lets_give_way(repl);
}

const struct graph *repl_set_aside(const struct repl *repl)
{
	return repl->aside ? repl->aside->state.graph : NULL;
}

bool repl_has_edits_aside(const struct repl *repl)
{
	return repl->aside && repl_has_edits(&repl->aside->state);
}

enum dialect repl_dialect(const struct repl *repl)
{
	if (repl->dialect >= 0)
		return repl->dialect;
	return repl->graph ? dialect_of_graph(repl->graph) : DIALECT_ONNX;
}

bool repl_load(struct repl *repl, const char *path, const char *method, const char *weights,
	       GError **err)
{
	if (repl->complaint)
		return fail(err, "a check cannot load a model");
	guint libraries_before = repl->engines->settings.libraries->len;
	struct graph *graph =
		graph_open(path, (struct open_options){ repl->engines, method, weights }, err);

	if (!graph)
		return false;
	/* A reload passes the very strings that are freed. */
	char *kept_method = g_strdup(method), *kept_weights = g_strdup(weights);

	close_model(repl);
	while (repl->aside) {
		restore_model(repl);
		close_model(repl);
	}
	open_model(repl, graph);
	repl->method = kept_method;
	repl->weights = kept_weights;
	repl_mark_saved(repl);
	const struct let *hidden = lets_give_way(repl);

	if (hidden)
		repl_note(repl, "%s now means the model's value, and not that of `let`",
			  hidden->value->name);
	note_missing_parts(repl);
	note_choices(repl, libraries_before);
	return true;
}

bool repl_check_model(const struct repl *repl, GError **err)
{
	return repl->graph || fail(err, "no model is loaded; use `load FILE`");
}

void repl_keep_profile(struct repl *repl, struct profile *profile)
{
	g_clear_pointer(&repl->profile, profile_free);
	repl->profile = profile;
	repl->profiled = history_mark(repl->history);
}

const struct profile *repl_profile(const struct repl *repl)
{
	return history_is_at(repl->history, repl->profiled) ? repl->profile : NULL;
}

void repl_mark_saved(struct repl *repl)
{
	repl->saved = history_mark(repl->history);
}

bool repl_has_edits(const struct repl *repl)
{
	return !history_is_at(repl->history, repl->saved);
}

static bool confirm(struct repl *repl, const char *question)
{
	if (!repl->at_prompt || !isatty(STDIN_FILENO))
		return true;
	return repl->view_width ? tui_confirm(repl->tui, question) : prompt_confirm(question);
}

static bool may_drop_graph(struct repl *repl, const char *action, GError **err)
{
	g_autofree char *question =
		g_strdup_printf("%s and %s? (y or n) ",
				repl->is_trace ? "The trace is not saved. Drop it"
					       : "The graph has unsaved edits. Drop them",
				action);

	return !repl->graph || !repl_has_edits(repl) || confirm(repl, question) ||
	       fail(err, repl->is_trace ? "the trace is kept; `save FILE` writes it"
					: "the edits are kept; `save FILE` writes them");
}

bool repl_may_drop_trace(struct repl *repl, GError **err)
{
	return may_drop_graph(repl, "go back", err);
}

bool repl_may_drop_edits(struct repl *repl, const char *action, GError **err)
{
	g_autofree char *question = g_strdup_printf(
		"The model that was traced has unsaved edits. Drop them and %s? (y or n) ", action);
	const struct repl *edited = repl;

	while (edited->aside && !repl_has_edits_aside(edited))
		edited = &edited->aside->state;
	return may_drop_graph(repl, action, err) &&
	       (!edited->aside || confirm(repl, question) ||
		fail(err, "the edits are kept; `trace back` returns to them"));
}

/*
 * Our own save replaces the weights too. Of a model with many files, the first few stand for all.
 */
static const struct data_file *find_stale_file(const struct repl *repl)
{
	enum {
		WATCHED_FILES = 16
	};
	const GPtrArray *files = repl->graph->files;

	if (repl->saved_over)
		return data_file_is_stale(repl->saved_over) ? repl->saved_over : NULL;
	for (guint i = 0; i < MIN(files->len, WATCHED_FILES); i++)
		if (data_file_is_stale(files->pdata[i]))
			return files->pdata[i];
	return NULL;
}

void repl_watch_file(struct repl *repl)
{
	const struct data_file *file = repl->warned_stale ? NULL : find_stale_file(repl);

	if (!file)
		return;
	repl->warned_stale = true;
	repl_note(repl, "%s has changed on disk; `reload` reads it again", file->path);
}

bool repl_release_engines(struct repl *repl, GError **err)
{
	if (repl->stepper && !stepper_check_idle(repl->stepper, err))
		return false;
	engines_stop(repl->engines);
	return true;
}
