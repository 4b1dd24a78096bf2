#include "repl/inspector.h"

#include "passes/profile.h"
#include "repl/line_editor.h"
#include "repl/prompt.h"
#include "repl/run.h"
#include "repl/runner.h"
#include "repl/selector.h"
#include "views/tui/tui.h"

static struct standing standing(void *data)
{
	struct repl *repl = data;
	struct standing now = {
		.graph = repl->graph,
		.shapes = repl->shapes,
		.history = repl->history,
		.profile = repl_profile(repl),
		.profile_serial = repl_profile(repl) ? repl_profile(repl)->serial : 0,
		.paused_in = stepper_paused_in(repl->stepper),
		.run_at = runner_paused_at(repl),
		.answer = { repl->answer_node, repl->answer_node ? NULL : repl->answer_value },
		.has_edits = repl_has_edits(repl),
		.takes_colour = repl_takes_colour(repl, true),
		.has_prompt = !repl->ends_with_view,
		.quitting = repl->quitting,
	};

	repl->answer_node = NULL;
	repl->answer_value = NULL;
	return now;
}

/* The cursor stays, and a note about the file waits for the user's next command. */
static bool ask(struct repl *repl, const char *line)
{
	bool warned_stale = repl->warned_stale;

	repl->warned_stale = true;
	bool done = run_line(repl, line, NULL);

	repl->warned_stale = warned_stale;
	repl->answer_node = NULL;
	repl->answer_value = NULL;
	return done;
}

static bool run(void *data, const char *line, enum line_origin origin, int width)
{
	struct repl *repl = data;

	repl->view_width = width;
	if (origin == LINE_TYPED)
		prompt_remember(line);
	return origin == LINE_QUESTION ? ask(repl, line) : run_line(repl, line, NULL);
}

static struct selection *select_in_model(void *data, const char *selector, GError **err)
{
	struct repl *repl = data;

	return selector_apply(repl->graph, repl->shapes, selector, err);
}

/* A run applies the selectors anew after an edit, which would cost each step of a pass dearly. */
static bool breaks_at(void *data, const struct node *node)
{
	struct repl *repl = data;
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);

	if (!repl->history->open)
		return runner_breaks_at(repl, node);
	for (guint i = 0; i < breakpoints->len; i++) {
		const struct breakpoint *breakpoint = breakpoints->pdata[i];

		if (breakpoint->given && bitset_has(breakpoint->given->nodes, node->id))
			return true;
	}
	return false;
}

static unsigned breakpoint_named(void *data, const char *word)
{
	const GPtrArray *breakpoints = stepper_breakpoints(((struct repl *)data)->stepper);

	for (guint i = 0; i < breakpoints->len; i++) {
		const struct breakpoint *breakpoint = breakpoints->pdata[i];

		if (!strcmp(breakpoint->text, word))
			return breakpoint->number;
	}
	return 0;
}

static bool holds(void *data, const struct value *value)
{
	return runner_holds(data, value);
}

bool inspector_run(struct repl *repl, GError **err)
{
	bool json = repl->json, at_prompt = repl->at_prompt;

	if (repl->view_width)
		return fail(err, "the full-screen view is open already");
	if (repl->redirected || repl->in_init)
		return fail(err, "the full-screen view needs a terminal for its input and output");
	if (!repl->tui)
		repl->tui = tui_new((struct host){ repl, standing, run, select_in_model, breaks_at,
						   breakpoint_named, holds, line_editor_start,
						   line_editor_take, line_editor_end });
	prompt_prepare(repl);
	repl->json = false;
	repl->at_prompt = true;
	repl->view_width = G_MAXINT;
	bool done = tui_run(repl->tui, err);

	repl->view_width = 0;
	repl->at_prompt = at_prompt;
	repl->json = json;
	prompt_follow_size();
	return done;
}
