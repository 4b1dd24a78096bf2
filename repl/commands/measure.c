/* Finding shapes by running. */
#include "ir/formats/npz_writer.h"
#include "ir/graph/journal.h"
#include "ir/graph/measurement.h"
#include "passes/links.h"
#include "repl/command.h"
#include "repl/runner.h"
#include "views/measuring.h"

struct constants {
	struct npz_writer *writer; /* NULL unless they are asked for */
	struct bitset *written;
};

static bool write_constant(const struct value *value, const struct literal *data, void *context,
			   GError **err)
{
	struct constants *constants = context;

	bitset_add(constants->written, value->id);
	return npz_writer_add(constants->writer, value->name, data, err);
}

/* The weights are constants already. */
static struct bitset *constants_left(struct repl *repl, const struct constants *constants)
{
	struct bitset *left = links_foldable(repl->graph, repl->shapes);

	for_each_bit (id, left) {
		const struct value *value = graph_value(repl->graph, id);

		if (!value->producer || !run_enters(value->block) ||
		    bitset_has(constants->written, id))
			bitset_remove(left, id);
	}
	return left;
}

static struct run *run_to_end(struct repl *repl, struct run_request request,
			      struct constants *constants, GError **err)
{
	g_autoptr(Bitset) wanted = constants->writer ? constants_left(repl, constants) : NULL;

	request.wanted = wanted;
	request.receive = write_constant;
	request.context = constants;
	g_autoptr(Run) run = run_new(&request, err);

	if (!run || !run_resume(run, RUN_TO_END, err))
		return NULL;
	runner_relay_output(repl, run);
	return g_steal_pointer(&run);
}

static bool take_sample(struct repl *repl, const struct feed *feed, struct measurement *measurement,
			struct constants *constants, double *seconds, GError **err)
{
	struct run_request request = runner_request(repl, feed, RUN_BY_NODE);

	request.records = true;
	g_autoptr(Run) run = feed ? run_to_end(repl, request, constants, err) : NULL;

	if (!run)
		return false;
	*seconds += run_state(run)->seconds;
	return (measurement->types[measurement->n_samples++] =
			run_records(run, &repl->graph->arena, err));
}

static bool has_symbol(const struct fact *fact)
{
	for (int i = 0; i < fact->shape.count; i++)
		if (!dim_is_const(fact->shape.at[i]))
			return true;
	for (int64_t i = 0; fact->members && i < fact->length; i++)
		if (has_symbol(fact->members[i]))
			return true;
	return !fact->members && fact->member && has_symbol(fact->member);
}

static bool has_second_sample(const struct type *type)
{
	for (uint32_t i = 0; type && type->members && i < type->n_members; i++)
		if (has_second_sample(type->members[i]))
			return true;
	return type && type->n_samples > 1;
}

static bool is_given_two_samples(const struct graph *graph)
{
	for (uint32_t i = 0; i < graph->main->n_inputs; i++)
		if (has_second_sample(value_declared_type(graph->main->inputs[i])))
			return true;
	return false;
}

/* One sample would pass off a dynamic dimension as a number. */
static bool needs_two_samples(struct repl *repl, const struct feed *feed)
{
	for (uint32_t i = 0; i < feed->count; i++)
		if (has_symbol(shapes_fact(repl->shapes, feed->inputs[i])))
			return true;
	return is_given_two_samples(repl->graph);
}

/* What has become foldable only through the measured shapes takes a run of its own. */
static bool finish_constants(struct repl *repl, const struct feed *feed,
			     struct constants *constants, const struct bitset *foreseen,
			     GError **err)
{
	struct run_request request = runner_request(repl, feed, RUN_AT_SPEED);

	bitset_unite(constants->written, foreseen);
	g_autoptr(Bitset) left = constants_left(repl, constants);

	request.only_wanted = true;
	g_autoptr(Run) run = bitset_count(left) ? run_to_end(repl, request, constants, err) : NULL;

	return (run || !bitset_count(left)) && npz_writer_finish(constants->writer, err);
}

static bool take_samples(struct repl *repl, struct constants *constants,
			 struct measure_report *report, GError **err)
{
	struct graph *graph = repl->graph;
	struct measurement *measurement = arena_new(&graph->arena, struct measurement, 1);
	const struct feed *first = is_given_two_samples(graph) ? runner_sampled_feed(repl, err)
							       : runner_feed(repl, err);
	g_autoptr(Bitset) foreseen = constants->writer ? constants_left(repl, constants) : NULL;

	measurement->n_values = graph->values->len;
	if (!take_sample(repl, first, measurement, constants, &report->seconds, err))
		return false;
	if (needs_two_samples(repl, first)) {
		g_autoptr(Feed) second = runner_second_feed(repl, first, err);

		if (!take_sample(repl, second, measurement, constants, &report->seconds, err)) {
			g_prefix_error(err, "with the second sample, ");
			return false;
		}
	}
	edit_set_measurement(graph, measurement);
	return !constants->writer || finish_constants(repl, first, constants, foreseen, err);
}

static bool measure_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char *path = args_flag_path(args, "constants");
	g_autoptr(NpzWriter) writer = path ? npz_writer_new(path, err) : NULL;
	g_autoptr(Bitset) written = bitset_new(repl->graph->values->len);
	struct constants constants = { writer, written };
	struct measure_report report = { repl->graph, repl->shapes, path };

	if (path && !writer)
		return false;
	if (repl->graph->measurement)
		edit_set_measurement(repl->graph, NULL);
	if (!take_samples(repl, &constants, &report, err))
		return false;
	report.constants = writer ? npz_writer_names(writer) : NULL;
	view_measurement(repl->out, &report);
	return true;
}

const struct command cmd_measure = {
	.name = "measure",
	.topic = "Shapes",
	.summary = "find shapes by running",
	.details = "Runs once with the inputs' sample, and where they have dynamic dimensions once "
		   "more at other sizes. What inference left unknown is filled in, `check` reports "
		   "where the two disagree, and `pass fold-measured` folds what is constant.",
	.example = "input image 1x3x224x224 2x3x256x256; measure",
	.flags = { { "constants", .value = { "FILE.npz", ARG_FILE },
		     .summary = "write the foldable values" } },
	.traits = CMD_NEEDS_GRAPH | CMD_EDITS_GRAPH,
	.run = measure_run,
};
