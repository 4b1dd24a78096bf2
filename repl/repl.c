#include "repl/repl.h"

#include "ir/formats/open.h"
#include "ir/graph/torch.h"
#include "passes/profile.h"
#include "repl/pipeline.h"
#include "repl/prompt.h"
#include "repl/runner.h"
#include "views/tui/tui.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
	USUAL_WIDTH = 80
};

void repl_init(struct repl *repl)
{
	*repl = (struct repl){
		.use_pager = true,
		.variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.engines = engines_new(),
		.pipelines = pipelines_new(),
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
	/* A reload passes the very string that is replaced. */
	char *copy = g_strdup(method);

	g_free(repl->method);
	repl->method = copy;
	copy = g_strdup(weights);
	g_free(repl->weights);
	repl->weights = copy;
	g_clear_pointer(&repl->runner, runner_free);
	g_clear_pointer(&repl->profile, profile_free);
	if (repl->tui)
		tui_drop_model(repl->tui);
	repl->answer_node = NULL;
	repl->answer_value = NULL;
	g_clear_pointer(&repl->stepper, stepper_free);
	g_clear_pointer(&repl->history, history_free);
	g_clear_pointer(&repl->shapes, shapes_free);
	g_clear_pointer(&repl->graph, graph_free);
	repl->graph = graph;
	repl->shapes = shapes_new(graph);
	repl->history = history_new(graph);
	repl->stepper = stepper_new(repl);
	repl->runner = runner_new();
	repl->warned_stale = false;
	g_clear_pointer(&repl->saved_over, data_file_free);
	repl_mark_saved(repl);
	note_missing_parts(repl);
	note_choices(repl, libraries_before);
	return true;
}

void repl_keep_profile(struct repl *repl, struct profile *profile)
{
	g_clear_pointer(&repl->profile, profile_free);
	repl->profile = profile;
	repl->profiled = history_mark(repl->history);
}

const struct profile *repl_profile(const struct repl *repl)
{
	struct history_mark now = history_mark(repl->history);

	return now.serial == repl->profiled.serial && now.done == repl->profiled.done
		       ? repl->profile
		       : NULL;
}

void repl_mark_saved(struct repl *repl)
{
	repl->saved = history_mark(repl->history);
}

bool repl_has_edits(const struct repl *repl)
{
	struct history_mark now = history_mark(repl->history);

	return now.serial != repl->saved.serial || now.done != repl->saved.done;
}

bool repl_may_drop_edits(struct repl *repl, const char *action, GError **err)
{
	if (!repl->at_prompt || !repl->graph || !isatty(STDIN_FILENO) || !repl_has_edits(repl))
		return true;
	g_autofree char *question =
		g_strdup_printf("The graph has unsaved edits. Drop them and %s? (y or n) ", action);

	if (repl->view_width ? tui_confirm(repl->tui, question) : prompt_confirm(question))
		return true;
	return fail(err, "the edits are kept; `save FILE` writes them");
}

void repl_watch_file(struct repl *repl)
{
	const struct data_file *file =
		repl->saved_over ? repl->saved_over : repl->graph->files->pdata[0];

	if (repl->warned_stale || !data_file_is_stale(file))
		return;
	repl->warned_stale = true;
	repl_note(repl, "%s has changed on disk; `reload` reads it again", file->path);
}

static bool terminal_takes_colour(void)
{
	const char *refusal = g_getenv("NO_COLOR");

	return !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool repl_takes_colour(const struct repl *repl, bool is_terminal)
{
	return repl->colour == WHEN_ALWAYS ||
	       (repl->colour == WHEN_AUTO && is_terminal && terminal_takes_colour());
}

bool repl_is_terminal(const struct repl *repl, FILE *stream)
{
	return repl->view_width || isatty(fileno(stream));
}

bool repl_release_engines(struct repl *repl, GError **err)
{
	if (repl->stepper && !stepper_check_idle(repl->stepper, err))
		return false;
	engines_stop(repl->engines);
	return true;
}

/* The full-screen view takes the styles in any case, and drops the colours itself. */
struct out repl_out(const struct repl *repl, FILE *stream, bool is_terminal)
{
	struct winsize size = { 0 };

	if (is_terminal && repl->view_width)
		size.ws_col = MIN(repl->view_width, G_MAXUINT16);
	else if (is_terminal)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct out){
		.stream = stream,
		.colour = (is_terminal && repl->view_width) || repl_takes_colour(repl, is_terminal),
		.is_terminal = is_terminal,
		.unicode = g_get_charset(NULL),
		.width = size.ws_col ? size.ws_col : USUAL_WIDTH,
	};
}

static void report(const struct repl *repl, const char *place, enum style style, const char *label,
		   const char *message)
{
	struct out out = repl_out(repl, stderr, repl_is_terminal(repl, stderr));
	bool was_interrupted = interrupted;

	fflush(stdout);
	interrupted = false;
	if (place)
		out_printf(&out, STYLE_BOLD, "%s: ", place);
	out_text(&out, style, label);
	out_text(&out, STYLE_PLAIN, " ");
	(repl->view_width ? out_wrapped : out_text)(&out, STYLE_PLAIN, message);
	out_newline(&out);
	interrupted |= was_interrupted;
}

void repl_note(const struct repl *repl, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	report(repl, NULL, STYLE_WARNING, "note:", message);
}

void repl_complain(const struct repl *repl, const char *place, const char *message)
{
	if (repl->complaint)
		g_string_assign(repl->complaint, message);
	report(repl, place, STYLE_ERROR, "error:", message);
}
