/* Gets the data of values: from their files, from the run that holds them, or from a new run. */
#include "repl/runner_state.h"

#include "ir/graph/aliases.h"

struct visit {
	struct repl *repl;
	value_visitor visitor;
	void *context;
	struct bitset *wanted; /* those that are still to be handed over */
};

static const char *remark_on(struct repl *repl, const struct value *value)
{
	const struct aliases *aliases = shapes_aliases(repl->shapes);

	if (run_repeats_value(value))
		return "in the last iteration of its loop";
	return aliases && aliases_is_written(aliases, value) && value->producer &&
			       !value->producer->type->writes
		       ? "as it is made, before any later write in place"
		       : NULL;
}

static bool receive(const struct value *value, const struct literal *data, void *context,
		    GError **err)
{
	struct visit *visit = context;

	bitset_remove(visit->wanted, value->id);
	return visit->visitor(value, data, remark_on(visit->repl, value), visit->context, err);
}

static bool compute(struct visit *visit, GError **err)
{
	struct repl *repl = visit->repl;
	const struct feed *feed = runner_feed(repl, err);
	g_autoptr(Engines) apart = NULL;

	if (!feed)
		return false;
	struct run_request request = runner_request(repl, feed, RUN_AT_SPEED);

	if ((apart = runner_spare_engines(repl)))
		request.engines = apart;
	request.wanted = visit->wanted;
	request.only_wanted = true;
	request.receive = receive;
	request.context = visit;
	g_autoptr(Run) run = run_new(&request, err);

	if (!run || !run_resume(run, RUN_TO_END, err))
		return false;
	for_each_bit (id, visit->wanted)
		if (!visit->visitor(graph_value(repl->graph, id), NULL, NULL, visit->context, err))
			return false;
	return true;
}

static const struct literal *fed_data(const struct feed *feed, const struct value *input)
{
	for (uint32_t i = 0; i < feed->count; i++)
		if (feed->inputs[i] == input)
			return &feed->data[i];
	return NULL;
}

static bool visit_or_defer(struct visit *visit, const struct value *value, GError **err)
{
	const struct tensor *stored = value_constant(value);
	const struct feed *feed = NULL;
	const struct literal *data = NULL;
	g_autoptr(GError) error = NULL;
	g_auto(Arena) arena = { 0 };
	bool changed = false;

	if (stored)
		return visit->visitor(value, &(struct literal){ LITERAL_TENSOR, .tensor = stored },
				      NULL, visit->context, err);
	if (value->kind == VALUE_UNDEFINED)
		return fail(err, "nothing defines %s, so it has no data", value->name);
	if (!run_enters(value->block))
		return fail(err, "%s lies within a %s, which the engine runs whole", value->name,
			    value->block->owner ? value->block->owner->type->name : "function");
	if (runner_current(visit->repl))
		data = run_fetch(visit->repl->runner->run, value, &arena, &changed, &error);
	if (!data && !error && value_is_model_input(value) &&
	    (feed = runner_feed(visit->repl, &error)))
		data = fed_data(feed, value);
	if (error) {
		g_propagate_error(err, g_steal_pointer(&error));
		return false;
	}
	if (!data)
		bitset_add(visit->wanted, value->id);
	return !data || visit->visitor(value, data,
				       changed && visit->repl->runner->is_paused
					       ? "as a later node has changed it in place"
					       : NULL,
				       visit->context, err);
}

bool runner_visit(struct repl *repl, const GPtrArray *values, value_visitor visit, void *context,
		  GError **err)
{
	g_autoptr(Bitset) wanted = bitset_new(repl->graph->values->len);
	struct visit state = { repl, visit, context, wanted };

	for (guint i = 0; i < values->len; i++)
		if (!keep_going(err) || !visit_or_defer(&state, values->pdata[i], err))
			return false;
	return !bitset_count(wanted) || compute(&state, err);
}

bool runner_holds(struct repl *repl, const struct value *value)
{
	return value_constant(value) || (value_is_model_input(value) && runner_has_run(repl)) ||
	       runner_has_in_hand(repl, value);
}

bool runner_has_in_hand(struct repl *repl, const struct value *value)
{
	struct run *run = runner_current(repl);
	g_auto(Arena) arena = { 0 };
	const struct type **types =
		run ? run_types(run, (struct value **)&value, 1, &arena, NULL) : NULL;

	return types && *types;
}
