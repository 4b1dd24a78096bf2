#include "ir/engines/run.h"

#include "ir/engines/alarms.h"
#include "ir/engines/compiler.h"
#include "ir/engines/sketch.h"
#include "ir/engines/torch_code.h"
#include "ir/engines/worker.h"
#include "ir/graph/aliases.h"
#include "ir/graph/error.h"
#include "ir/graph/progress.h"
#include "ir/graph/torch.h"

#include <inttypes.h>
#include <math.h>

struct run {
	struct run_request request;
	enum engine_kind kind;
	uint64_t worker; /* its serial */
	int64_t machine;
	struct program *program;
	struct run_state state;
	uint32_t n_awaited; /* wanted values */
};

static struct worker *worker_of(const struct run *run)
{
	struct worker *worker = run->request.engines->workers[run->kind];

	return worker && worker_serial(worker) == run->worker && worker_is_alive(worker) ? worker
											 : NULL;
}

bool run_is_alive(const struct run *run)
{
	return worker_of(run);
}

static struct worker *living_worker(const struct run *run, GError **err)
{
	struct worker *worker = worker_of(run);

	if (!worker)
		error_set(err, "the run is lost, as %s has ended; `run` starts again",
			  engine_title(run->kind));
	return worker;
}

#define TASK(run, name, ...)                                                                       \
	RECORD(FIELD("do", literal_string(name)), FIELD("machine", literal_int((run)->machine)),   \
	       __VA_ARGS__)
#define NOTHING_MORE FIELD("slots", literal_none())

static const struct literal *ask(struct run *run, struct literal request, struct arena *arena,
				 GError **err)
{
	struct worker *worker = living_worker(run, err);

	return worker ? worker_ask(worker, request, arena, err) : NULL;
}

static struct literal packed_list(const GPtrArray *packed, struct arena *arena)
{
	struct literal *items = arena_new(arena, struct literal, packed->len);

	for (guint i = 0; i < packed->len; i++)
		items[i] = literal_bytes(g_bytes_get_data(packed->pdata[i], NULL),
					 g_bytes_get_size(packed->pdata[i]));
	return literal_items(LITERAL_LIST, items, packed->len);
}

static struct literal input_list(const struct feed *feed, struct arena *arena)
{
	struct literal *items = arena_new(arena, struct literal, feed->count);

	for (uint32_t i = 0; i < feed->count; i++) {
		const struct type *type = value_declared_type(feed->inputs[i]);

		items[i] = RECORD(FIELD("name", literal_string(feed->inputs[i]->name)),
				  FIELD("type", literal_string(type ? type->spelling : NULL)),
				  FIELD("data", feed->data[i]));
		items[i] = literal_copy(arena, &items[i]);
	}
	return literal_items(LITERAL_LIST, items, feed->count);
}

static struct literal array_bytes(GArray *array)
{
	return literal_bytes(array->data, (size_t)array->len * g_array_get_element_size(array));
}

static bool load(struct run *run, GError **err)
{
	const struct run_request *request = &run->request;
	struct program *program = run->program;
	g_auto(Arena) arena = { 0 };
	struct literal first = run->kind == ENGINE_LIBTORCH
				       ? torch_run_request(request->graph, &arena)
				       : literal_none();

	if (first.kind != LITERAL_NONE &&
	    !engines_serve(request->engines, run->kind, first, &arena, err))
		return false;
	bool loaded =
		ask(run,
		    TASK(run, "load", FIELD("code", array_bytes(program->code)),
			 FIELD("operands", array_bytes(program->operands)),
			 FIELD("slots", literal_int(program->values->len)),
			 FIELD("constants", packed_list(program->constants, &arena)),
			 FIELD("kernels", packed_list(program->kernels, &arena)),
			 FIELD("inputs", input_list(request->feed, &arena)),
			 FIELD("seed", literal_int((int64_t)request->feed->seed)),
			 FIELD("metering", literal_int(request->metering)),
			 FIELD("records", literal_bool(request->records)),
			 FIELD("frugal", literal_bool(request->frugal)),
			 FIELD("tracks_writes", literal_bool(request->grain == RUN_TO_DEBUG))),
		    &arena, err);

	g_ptr_array_set_size(program->constants, 0);
	g_ptr_array_set_size(program->kernels, 0);
	return loaded;
}

struct run *run_new(const struct run_request *request, GError **err)
{
	static int64_t last_machine;
	g_autoptr(Run) run = g_new(struct run, 1);

	*run = (struct run){
		*request, graph_is_torch(request->graph) ? ENGINE_LIBTORCH : ENGINE_ONNXRUNTIME,
		.machine = ++last_machine,
		.state = { HALT_STEPS, .rounds = g_array_new(false, false, sizeof(int64_t)) },
		.n_awaited = request->wanted ? bitset_count(request->wanted) : 0
	};
	struct worker *worker = engines_worker(request->engines, run->kind, err);

	if (!worker || !(run->program = compile_run(request, err)))
		return NULL;
	run->worker = worker_serial(worker);
	return load(run, err) ? g_steal_pointer(&run) : NULL;
}

void run_free(struct run *run)
{
	g_auto(Arena) arena = { 0 };
	bool was_interrupted = interrupted;

	/* Ctrl-C between two requests need not cost the worker, and other runs with it. */
	interrupted = false;
	ask(run, TASK(run, "drop", NOTHING_MORE), &arena, NULL);
	interrupted |= was_interrupted;
	g_clear_pointer(&run->program, program_free);
	g_array_unref(run->state.rounds);
	g_free(run);
}

const struct run_state *run_state(const struct run *run)
{
	return &run->state;
}

const struct program *run_program(const struct run *run)
{
	return run->program;
}

char *run_take_output(struct run *run)
{
	return run_is_alive(run) ? worker_take_output(worker_of(run)) : g_strdup("");
}

/* An instruction that only tidies up counts as part of the node before it. */
static struct origin origin_near(const struct program *program, uint32_t at)
{
	for (at = MIN(at, program->code->len); at && !program_origin(program, at).node; at--)
		continue;
	return program_origin(program, at);
}

static char *describe_origin(struct origin origin)
{
	g_autofree char *first =
		origin.node ? node_designation(origin.node) : g_strdup("the model");

	return origin.count > 1
		       ? g_strdup_printf("%s or %s after it", first,
					 origin.count > 2 ? "one of the nodes" : "the node")
		       : g_steal_pointer(&first);
}

static void report_progress(void *data)
{
	const struct run *run = data;
	const struct worker *worker = run->request.engines->workers[run->kind];
	uint32_t at = worker_beacon(worker)->at;
	const struct node *node = origin_near(run->program, at).node;
	g_autofree char *name = node ? node_designation(node) : NULL;
	g_autofree char *what = g_strconcat("running ", name, NULL);

	progress_report(what, at, run->program->code->len);
}

static void append_inputs(GString *text, const struct literal *sketches, struct arena *arena)
{
	const char *separator = "; it was given ";

	for_each_item (sketch, sketches) {
		const struct type *type = sketch_type(sketch, arena);

		if (!type || type->kind == TYPE_OPAQUE || type->kind == TYPE_OPTIONAL ||
		    type->spelling)
			continue;
		sketch_format(g_string_append(text, separator), type);
		separator = ", ";
	}
}

/* TorchScript declares no shapes, so data that does not fit shows only where a node fails. */
static void append_fed(GString *text, const struct feed *feed)
{
	enum {
		MAX_NAMED = 4
	};
	int count = 0;

	for (uint32_t i = 0; i < feed->count && count < MAX_NAMED; i++) {
		if (feed->data[i].kind != LITERAL_TENSOR)
			continue;
		const struct tensor *tensor = feed->data[i].tensor;

		g_string_append_printf(text, "%s input %s is %s[", count++ ? "," : "; the model's",
				       feed->inputs[i]->name, dtype_name(tensor->dtype));
		for (int axis = 0; axis < tensor->rank; axis++)
			g_string_append_printf(text, "%s%" PRId64, axis ? ", " : "",
					       tensor->dims[axis]);
		g_string_append_c(text, ']');
	}
}

/*
 * The failure of a kernel of many nodes is traced to one by running that far again, node by node.
 */
static bool fails_by_node(const struct run *run, uint32_t at, GError **err)
{
	struct run_request request = run->request;
	g_autoptr(Bitset) later = bitset_new(request.graph->nodes->len);

	while (++at < run->program->code->len)
		if (program_at(run->program, at)->flags & STARTS_NODE)
			bitset_add(later, program_origin(run->program, at).node->id);
	request.grain = RUN_BY_NODE;
	request.receive = NULL;
	g_autoptr(Run) again = run_new(&request, NULL);

	return again && !run_resume(again, (struct run_goal){ UINT64_MAX, later }, err);
}

static bool fail_at(struct run *run, uint32_t at, const char *cause, const struct literal *answer,
		    GError **err)
{
	struct origin origin = origin_near(run->program, at);
	g_autofree char *where = describe_origin(origin);
	g_autoptr(GString) text = g_string_new(NULL);
	const GArray *rounds = run->state.rounds;
	g_auto(Arena) arena = { 0 };

	if (interrupted)
		return fail(err, "interrupted in %s", where);
	/* A loop that was killed from outside might never end. */
	if (run->request.grain < RUN_BY_NODE && (origin.count > 1 || (origin.is_whole && answer)) &&
	    fails_by_node(run, at, err))
		return false;
	g_string_printf(text, "%s failed", where);
	if (answer && rounds->len)
		g_string_append_printf(text, " in iteration %" PRId64,
				       g_array_index(rounds, int64_t, rounds->len - 1));
	g_string_append_printf(text, ": %s", cause);
	if (g_str_has_suffix(text->str, "."))
		g_string_truncate(text, text->len - 1);
	append_inputs(text, literal_field(answer, "sketches"), &arena);
	if (answer && !strcmp(run->request.graph->format, "torchscript"))
		append_fed(text, run->request.feed);
	return fail(err, "%s", text->str);
}

static const struct value *value_in(const struct run *run, const struct literal *slot)
{
	uint32_t index = literal_as_int(slot, NO_SLOT);

	return index < run->program->values->len ? run->program->values->pdata[index] : NULL;
}

static void take_state(struct run *run, const struct literal *answer)
{
	struct run_state *state = &run->state;
	struct blob rounds = literal_field(answer, "rounds")->text;

	state->halt = literal_field(answer, "halt")->integer;
	state->last = program_origin(run->program, literal_field(answer, "last")->integer).node;
	state->next = program_origin(run->program, literal_field(answer, "at")->integer).node;
	state->steps = literal_field(answer, "steps")->integer;
	state->seconds = literal_field(answer, "seconds")->number.real;
	state->preparing_seconds = literal_field(answer, "preparing_seconds")->number.real;
	state->raised = literal_as_int(literal_field(answer, "raised"), 0);
	state->alarming = value_in(run, literal_field(answer, "slot"));
	state->source = value_in(run, literal_field(answer, "source"));
	g_array_append_vals(g_array_set_size(state->rounds, 0), rounds.data,
			    rounds.size / sizeof(int64_t));
}

/* NULL if the run never came to it. */
static const struct value *delivered(struct run *run, const struct literal *answer)
{
	const struct run_request *request = &run->request;
	uint32_t id = program_at(run->program, literal_field(answer, "at")->integer - 1)->argument;

	if (!--run->n_awaited && request->only_wanted)
		run->state.halt = HALT_END;
	return literal_field(answer, "held")->integer ? graph_value(request->graph, id) : NULL;
}

static const struct literal *advance(struct run *run, struct literal request, struct arena *arena,
				     GError **err)
{
	struct worker *worker = living_worker(run, err);
	g_autoptr(GError) error = NULL;

	if (!worker)
		return NULL;
	const struct literal *answer = worker_exchange(
		worker, request, (struct waiting){ report_progress, run }, arena, &error);
	const char *cause = literal_as_string(literal_field(answer, "error"), NULL);

	if (!answer) {
		fail_at(run, worker_beacon(worker)->at, error->message, NULL, err);
		return NULL;
	}
	take_state(run, answer);
	if (cause)
		fail_at(run, literal_field(answer, "at")->integer, cause, answer, err);
	return cause ? NULL : answer;
}

static bool go_to_halt(struct run *run, struct literal request, GArray *log, GError **err)
{
	g_auto(Arena) arena = { 0 };
	const struct literal *answer = advance(run, request, &arena, err);
	struct blob words = literal_field(answer, "log")->text;

	if (log)
		g_array_append_vals(log, words.data, words.size / sizeof(int64_t));
	if (!answer || run->state.halt != HALT_DELIVERY)
		return answer;
	const struct value *value = delivered(run, answer);

	return !value || !run->request.receive ||
	       run->request.receive(value, literal_field(answer, "data"), run->request.context,
				    err);
}

bool run_next(struct run *run, const struct value **value, const struct literal **data,
	      struct arena *arena, GError **err)
{
	for (*value = NULL; !*value && run->state.halt != HALT_END;) {
		const struct literal *answer =
			advance(run,
				TASK(run, "resume", FIELD("until_step", literal_int(INT64_MAX)),
				     FIELD("leaves_stop", literal_bool(false)),
				     FIELD("alarms", literal_int(0))),
				arena, err);

		if (!answer)
			return false;
		*value = run->state.halt == HALT_DELIVERY ? delivered(run, answer) : NULL;
		*data = literal_field(answer, "data");
	}
	return true;
}

bool run_replace(struct run *run, const struct value *value, const struct literal *data,
		 GError **err)
{
	g_auto(Arena) arena = { 0 };

	return ask(run,
		   TASK(run, "replace", FIELD("slot", literal_int(run->program->slots[value->id])),
			FIELD("data", *data)),
		   &arena, err);
}

static uint8_t *stops_by_instruction(const struct program *program, const struct bitset *nodes)
{
	uint8_t *stops = g_malloc0(program->code->len + 1);

	for (guint at = 0; at < program->code->len; at++)
		stops[at] = program_at(program, at)->flags & STARTS_NODE &&
			    bitset_has(nodes, program_origin(program, at).node->id);
	return stops;
}

/* The worker cannot see the weights that lie within a kernel. */
static const struct value *alarming_weight(const struct node *node, unsigned raised, double limit)
{
	for (uint32_t i = 0; i < node->n_in; i++) {
		const struct tensor *tensor = node->in[i] ? value_constant(node->in[i]) : NULL;
		g_autoptr(GBytes) bytes =
			tensor && dtype_can_alarm(tensor->dtype) ? tensor_read(tensor, NULL) : NULL;

		if (bytes && tensor_alarms(tensor, g_bytes_get_data(bytes, NULL), limit) & raised)
			return node->in[i];
	}
	return NULL;
}

bool run_resume(struct run *run, struct run_goal goal, GError **err)
{
	g_autofree uint8_t *stops =
		goal.stops ? stops_by_instruction(run->program, goal.stops) : NULL;
	uint64_t until = run->state.steps + MIN(goal.steps, INT64_MAX - run->state.steps);
	uint64_t first_step = run->state.steps;
	double limit = goal.alarms & ALARM_LARGE ? goal.limit : INFINITY;

	do {
		if (!go_to_halt(
			    run,
			    TASK(run, "resume", FIELD("until_step", literal_int((int64_t)until)),
				 FIELD("stops",
				       stops ? literal_bytes(stops, run->program->code->len)
					     : literal_none()),
				 FIELD("leaves_stop", literal_bool(goal.leaves_stop &&
								   run->state.steps == first_step)),
				 FIELD("alarms", literal_int(goal.alarms)),
				 FIELD("logs", literal_bool(goal.log)),
				 FIELD("limit", literal_float(limit))),
			    goal.log, err))
			return false;
	} while (run->state.halt == HALT_DELIVERY);
	if (run->state.halt == HALT_WATCH && !run->state.source)
		run->state.source = alarming_weight(run->state.last, run->state.raised, limit);
	return true;
}

const struct type **run_types(struct run *run, struct value *const *values, uint32_t count,
			      struct arena *arena, GError **err)
{
	const struct type **types = arena_new(arena, const struct type *, count + 1);
	uint32_t *slots = arena_new(arena, uint32_t, count + 1);

	for (uint32_t i = 0; i < count; i++)
		slots[i] = values[i] ? run->program->slots[values[i]->id] : NO_SLOT;
	const struct literal *answer = ask(
		run,
		TASK(run, "sketch", FIELD("slots", literal_bytes(slots, count * sizeof(*slots)))),
		arena, err);

	for (uint32_t i = 0; answer && i < count; i++)
		types[i] = sketch_type(&literal_field(answer, "sketches")->items[i], arena);
	return answer ? types : NULL;
}

const struct literal *run_fetch(struct run *run, const struct value *value, struct arena *arena,
				bool *changed, GError **err)
{
	uint32_t slot = run->program->slots[value->id];
	const struct literal *answer =
		slot == NO_SLOT ? NULL
				: ask(run, TASK(run, "fetch", FIELD("slot", literal_int(slot))),
				      arena, err);

	*changed = literal_as_int(literal_field(answer, "changed"), false);
	return literal_as_int(literal_field(answer, "held"), false) ? literal_field(answer, "data")
								    : NULL;
}

const struct type **run_records(struct run *run, struct arena *arena, GError **err)
{
	static const struct type varies = { TYPE_UNKNOWN, .rank = -1 };
	g_auto(Arena) scratch = { 0 };
	const struct literal *answer = ask(run, TASK(run, "records", NOTHING_MORE), &scratch, err);

	if (!answer)
		return NULL;
	const struct literal *sketches = literal_field(answer, "sketches");
	const struct type **types =
		arena_new(arena, const struct type *, run->request.graph->values->len + 1);

	for (uint32_t slot = 0; slot < sketches->count; slot++) {
		const struct value *value = run->program->values->pdata[slot];
		const struct type *type = sketch_type(&sketches->items[slot], arena);

		if (value && !value->block->function && sketches->items[slot].kind != LITERAL_NONE)
			types[value->id] = type ? type : &varies;
	}
	return types;
}

static const struct reading *readings_in(struct blob bytes, struct arena *arena, uint32_t *count)
{
	*count = bytes.size / sizeof(struct reading);
	return arena_copy(arena, bytes.data, bytes.size);
}

bool run_readings(struct run *run, struct arena *arena, struct readings *readings, GError **err)
{
	g_auto(Arena) scratch = { 0 };
	const struct literal *answer = ask(run, TASK(run, "readings", NOTHING_MORE), &scratch, err);

	if (!answer)
		return false;
	readings->totals =
		readings_in(literal_field(answer, "totals")->text, arena, &readings->n_totals);
	readings->events =
		readings_in(literal_field(answer, "events")->text, arena, &readings->n_events);
	readings->nodes = arena_new(arena, const struct node *, readings->n_totals);
	for (uint32_t at = 0; at < readings->n_totals; at++)
		readings->nodes[at] = program_origin(run->program, at).node;
	return true;
}

bool graph_runs_need_own_workers(const struct graph *graph)
{
	g_autoptr(Aliases) aliases = graph_is_torch(graph) ? aliases_new(graph) : NULL;

	for_each_graph_node (node, graph)
		if (node->op == OP_PRIM_SET_ATTR || (!node->has_blocks && node_is_random(node)))
			return true;
	for (uint32_t i = 0; aliases && i < graph->main->n_params; i++)
		if (aliases_is_written(aliases, graph->main->params[i]))
			return true;
	return false;
}
