#include "repl/runner_state.h"

#include "ir/graph/torch.h"
#include "passes/inputs.h"
#include "passes/recording.h"
#include "passes/strides.h"
#include "repl/selector.h"
#include "views/running.h"

#include <math.h>

struct runner *runner_new(void)
{
	struct runner *runner = g_new0(struct runner, 1);

	runner->declarations = g_ptr_array_new();
	return runner;
}

static void drop_run(struct runner *runner)
{
	g_clear_pointer(&runner->run, run_free);
	runner->is_paused = false;
	runner->recorded_in = 0;
}

void runner_free(struct runner *runner)
{
	drop_run(runner);
	g_clear_pointer(&runner->feed, feed_free);
	g_ptr_array_unref(runner->declarations);
	g_free(runner->archive);
	g_free(runner);
}

struct run *runner_current(const struct repl *repl)
{
	const struct runner *runner = repl->runner;

	return runner->run && history_is_at(repl->history, runner->made_at) &&
			       run_is_alive(runner->run)
		       ? runner->run
		       : NULL;
}

bool runner_has_run(const struct repl *repl)
{
	return repl->runner && repl->runner->feed;
}

const struct node *runner_paused_at(const struct repl *repl)
{
	if (!repl->runner || !repl->runner->is_paused)
		return NULL;
	const struct run_state *state = run_state(repl->runner->run);

	return state->halt == HALT_WATCH ? state->last : state->next;
}

static struct feed *choose_inputs(struct repl *repl, struct feed_request request, GError **err)
{
	struct feed *feed = feed_new(repl->graph, repl->shapes, request, err);

	if (feed)
		repl_note_all(repl, feed->remarks);
	return feed;
}

struct feed *runner_second_feed(struct repl *repl, const struct feed *first, GError **err)
{
	return choose_inputs(repl, (struct feed_request){ NULL, 1, repl->runner->seed, first },
			     err);
}

static void list_declarations(const struct graph *graph, GPtrArray *list)
{
	g_ptr_array_set_size(list, 0);
	for (uint32_t i = 0; i < graph->main->n_inputs; i++) {
		if (!value_is_model_input(graph->main->inputs[i]))
			continue;
		g_ptr_array_add(list, graph->main->inputs[i]);
		g_ptr_array_add(list, (void *)graph->main->inputs[i]->declared);
	}
}

static void keep_feed(struct repl *repl, struct feed *feed)
{
	struct runner *runner = repl->runner;

	drop_run(runner);
	g_clear_pointer(&runner->feed, feed_free);
	runner->feed = feed;
	runner->bindings = repl->graph->bindings;
	list_declarations(repl->graph, runner->declarations);
}

static bool feed_fits(const struct repl *repl)
{
	const struct runner *runner = repl->runner;
	g_autoptr(GPtrArray) now = g_ptr_array_new();

	list_declarations(repl->graph, now);
	return runner->feed && runner->bindings == repl->graph->bindings &&
	       now->len == runner->declarations->len &&
	       (!now->len ||
		!memcmp(now->pdata, runner->declarations->pdata, now->len * sizeof(void *)));
}

struct run_start runner_last_start(const struct repl *repl)
{
	return (struct run_start){ repl->runner->archive, repl->runner->seed };
}

void runner_assume_start(struct repl *repl, struct run_start start)
{
	g_free(repl->runner->archive);
	repl->runner->archive = g_strdup(start.archive);
	repl->runner->seed = start.seed;
}

const struct feed *runner_last_feed(const struct repl *repl)
{
	return feed_fits(repl) ? repl->runner->feed : NULL;
}

const struct run_state *runner_paused_state(const struct repl *repl)
{
	return repl->runner->is_paused ? run_state(repl->runner->run) : NULL;
}

struct engines *runner_spare_engines(const struct repl *repl)
{
	return repl->runner->is_paused && graph_runs_need_own_workers(repl->graph)
		       ? engines_like(repl->engines)
		       : NULL;
}

const struct feed *runner_sampled_feed(struct repl *repl, GError **err)
{
	struct feed *feed =
		choose_inputs(repl, (struct feed_request){ NULL, 0, repl->runner->seed }, err);

	if (feed) {
		g_clear_pointer(&repl->runner->archive, g_free);
		keep_feed(repl, feed);
	}
	return feed;
}

void runner_note_unfit_archive(struct repl *repl)
{
	repl_note(repl, "%s no longer fits the model's inputs, so it is not used",
		  repl->runner->archive);
}

const struct feed *runner_feed(struct repl *repl, GError **err)
{
	struct runner *runner = repl->runner;
	struct feed_request request = { runner->archive, 0, runner->seed };
	struct feed *feed = NULL;

	if (feed_fits(repl))
		return runner->feed;
	if (runner->archive && !(feed = choose_inputs(repl, request, NULL)))
		runner_note_unfit_archive(repl);
	if (!feed)
		return runner_sampled_feed(repl, err);
	keep_feed(repl, feed);
	return feed;
}

struct run_request runner_request(struct repl *repl, const struct feed *feed, enum run_grain grain)
{
	return (struct run_request){ repl->engines, repl->graph, repl->shapes, feed, grain };
}

void runner_relay_output(struct repl *repl, struct run *run)
{
	g_autofree char *output = run_take_output(run);
	g_auto(GStrv) lines = g_strsplit(output, "\n", -1);

	for (char **line = lines; *line; line++)
		repl_note(repl, "%s", *line);
}

/* A selector is applied anew, so that op:Gemm also catches the nodes that a pass has made since. */
static const struct bitset *nodes_of(struct repl *repl, struct breakpoint *breakpoint)
{
	if (!breakpoint->given)
		return NULL;
	if (!breakpoint->in_run || !history_is_at(repl->history, breakpoint->in_run_at)) {
		g_clear_pointer(&breakpoint->in_run, selection_free);
		breakpoint->in_run =
			selector_apply(repl->graph, repl->shapes, breakpoint->text, NULL);
		breakpoint->in_run_at = history_mark(repl->history);
	}
	return (breakpoint->in_run ? breakpoint->in_run : breakpoint->given)->nodes;
}

static struct breakpoint *breakpoint_at(struct repl *repl, const struct node *node)
{
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);

	for (guint i = 0; i < breakpoints->len; i++) {
		const struct bitset *nodes = nodes_of(repl, breakpoints->pdata[i]);

		if (nodes && bitset_has(nodes, node->id))
			return breakpoints->pdata[i];
	}
	return NULL;
}

bool runner_breaks_at(struct repl *repl, const struct node *node)
{
	return breakpoint_at(repl, node);
}

static struct breakpoint *watch_for(const struct repl *repl, unsigned raised, double limit)
{
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);

	for (guint i = 0; i < breakpoints->len; i++) {
		struct breakpoint *watch = breakpoints->pdata[i];

		if (watch->alarm & raised && (watch->alarm != ALARM_LARGE || watch->limit == limit))
			return watch;
	}
	return NULL;
}

/* Adds the breakpoints to `stops`, which may be NULL, and the watches to the goal. */
static void aim(struct repl *repl, struct run_goal *goal, struct bitset *stops)
{
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);

	goal->limit = INFINITY;
	for (guint i = 0; i < breakpoints->len; i++) {
		struct breakpoint *breakpoint = breakpoints->pdata[i];
		const struct bitset *nodes = nodes_of(repl, breakpoint);

		goal->alarms |= breakpoint->alarm;
		if (breakpoint->alarm == ALARM_LARGE)
			goal->limit = MIN(goal->limit, breakpoint->limit);
		if (nodes && stops)
			for_each_bit (id, nodes)
				bitset_add(stops, id);
	}
	goal->stops = stops;
}

static struct run_report report_of(const struct repl *repl)
{
	const struct runner *runner = repl->runner;

	return (struct run_report){ repl->graph, runner->run, runner->is_paused, runner->hit };
}

static void follow_run(struct repl *repl, bool from_start)
{
	struct runner *runner = repl->runner;

	recording_follow(repl->recording, runner->run, repl->graph, repl->shapes, runner->feed,
			 from_start);
	runner->recorded_in = repl->n_recordings;
}

void runner_begin_recording(struct repl *repl)
{
	if (runner_paused_at(repl) && run_state(repl->runner->run)->steps)
		follow_run(repl, false);
}

bool runner_is_recorded(const struct repl *repl)
{
	return repl->recording && repl->runner && runner_current(repl) &&
	       repl->runner->recorded_in == repl->n_recordings;
}

static void record_leg(struct repl *repl, const GArray *log)
{
	bool was_of_use = !recording_census(repl->recording).failure;

	if (repl->runner->recorded_in != repl->n_recordings)
		follow_run(repl, true);
	recording_take_log(repl->recording, log);
	if (was_of_use && recording_census(repl->recording).failure)
		repl_note(repl, "the recording is of no use any more, as %s",
			  recording_census(repl->recording).failure);
}

static bool go(struct repl *repl, struct run_goal goal, GError **err)
{
	struct runner *runner = repl->runner;
	g_autoptr(GArray) log = goal.log =
		repl->recording ? g_array_new(false, false, sizeof(int64_t)) : NULL;
	bool done = run_resume(runner->run, goal, err);
	const struct run_state *state = run_state(runner->run);
	struct breakpoint *hit = NULL;

	runner_relay_output(repl, runner->run);
	if (!done) {
		drop_run(runner);
		return false;
	}
	if (log)
		record_leg(repl, log);
	if (state->halt == HALT_WATCH)
		hit = watch_for(repl, state->raised, goal.limit);
	else if (state->halt == HALT_STOP)
		hit = breakpoint_at(repl, state->next);
	if (hit)
		hit->hits++;
	runner->hit = hit ? hit->number : 0;
	runner->is_paused = state->halt != HALT_END;
	return true;
}

/*
 * Most watched runs find nothing, and ONNX Runtime is quicker with many nodes at once. If this one
 * does find something, it is dropped, and a run that can pause at any node comes to the same place.
 */
static bool try_watched(struct repl *repl, struct run_goal goal, GError **err)
{
	struct runner *runner = repl->runner;
	struct run_request request = runner_request(repl, runner->feed, RUN_TO_WATCH);

	runner->run = run_new(&request, err);
	bool done = runner->run && run_resume(runner->run, goal, err);

	if (!done || run_state(runner->run)->halt != HALT_END)
		drop_run(runner);
	return done;
}

bool runner_start(struct repl *repl, struct run_start start, GError **err)
{
	struct runner *runner = repl->runner;
	struct feed *feed =
		choose_inputs(repl, (struct feed_request){ start.archive, 0, start.seed }, err);
	g_autoptr(Bitset) stops = bitset_new(repl->graph->nodes->len);
	struct run_goal goal = { start.pauses ? 0 : UINT64_MAX };

	if (!feed)
		return false;
	keep_feed(repl, feed);
	runner_assume_start(repl, start);
	runner->made_at = history_mark(repl->history);
	aim(repl, &goal, stops);
	bool may_pause = start.pauses || bitset_count(stops);
	struct run_request request = runner_request(repl, feed,
						    may_pause || goal.alarms ? RUN_TO_DEBUG
						    : repl->recording        ? RUN_BY_NODE
									     : RUN_AT_SPEED);

	request.enters_calls = repl->recording;
	if (goal.alarms && !may_pause && !repl->recording && !graph_is_torch(repl->graph) &&
	    !try_watched(repl, goal, err))
		return false;
	if (!runner->run)
		runner->run = run_new(&request, err);
	return runner->run && go(repl, goal, err) && view_run(repl->out, report_of(repl), err);
}

bool runner_advance(struct repl *repl, enum stride stride, uint64_t count, GError **err)
{
	const struct run_state *state = run_state(repl->runner->run);
	struct run_goal goal = { stride == STRIDE_REWRITES ? count : UINT64_MAX,
				 .leaves_stop = state->halt != HALT_WATCH };
	uint64_t steps_before = state->steps;
	g_autoptr(Bitset) stops = goal.steps > 1 ? bitset_new(repl->graph->nodes->len) : NULL;
	struct stride_over over = { 0 };

	if (stride == STRIDE_PASS) {
		over = stride_over_next(repl->graph, state->last,
					state->halt == HALT_WATCH ? NULL : state->next, stops);
		goal.steps = over.scope || over.owner ? goal.steps : 1;
	}
	aim(repl, &goal, stops);
	if (!go(repl, goal, err))
		return false;
	struct run_report report = report_of(repl);

	report.n_run = stride == STRIDE_ALL ? 0 : state->steps - steps_before;
	report.over = repl->runner->hit ? NULL : over.scope;
	report.shown = over.owner && !repl->runner->hit ? over.owner : state->last;
	return view_run(repl->out, report, err);
}

void runner_abort(struct repl *repl)
{
	drop_run(repl->runner);
}

bool runner_where(struct repl *repl, GError **err)
{
	return view_run_place(repl->out, report_of(repl), err);
}
