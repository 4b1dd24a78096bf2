#include "passes/faults/cut.h"

#include "ir/formats/npz_writer.h"
#include "ir/graph/aliases.h"
#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "ir/shapes/declared.h"
#include "passes/boundary.h"
#include "passes/edits/edits.h"
#include "passes/inputs.h"
#include "passes/spool.h"

struct cutter {
	struct graph *graph;
	struct shapes *shapes;
	struct run_request request;
	struct spool *spool;
};

struct cutter *cutter_new(struct graph *graph, struct shapes *shapes, struct engines *engines,
			  const struct feed *feed)
{
	struct cutter cutter = { graph, shapes, { engines, graph, shapes, feed }, spool_new() };

	for (uint32_t i = 0; feed && i < feed->count; i++)
		spool_put(cutter.spool, feed->inputs[i], &feed->data[i], NULL);
	return g_memdup2(&cutter, sizeof(cutter));
}

void cutter_free(struct cutter *cutter)
{
	spool_free(cutter->spool);
	g_free(cutter);
}

static bool is_at(const struct run_state *state, const GArray *rounds)
{
	return state->rounds->len == rounds->len &&
	       (!rounds->len ||
		!memcmp(state->rounds->data, rounds->data, rounds->len * sizeof(int64_t)));
}

static bool reads_written(struct shapes *shapes, const GPtrArray *reads)
{
	const struct aliases *aliases = shapes_aliases(shapes);

	for (guint i = 0; aliases && i < reads->len; i++)
		if (reads->pdata[i] && aliases_is_written(aliases, reads->pdata[i]))
			return true;
	return false;
}

void cutter_capture(struct cutter *cutter, const struct node *node, const GArray *rounds)
{
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	g_autoptr(Bitset) stops = bitset_new(cutter->graph->nodes->len);
	struct run_request request = cutter->request;
	struct run_goal goal = { UINT64_MAX, stops };

	node_reads(node, reads);
	if (!request.feed || (!rounds->len && !reads_written(cutter->shapes, reads)))
		return;
	bitset_add(stops, node->id);
	request.grain = RUN_TO_DEBUG;
	g_autoptr(Run) run = run_new(&request, NULL);

	do {
		if (!run || !run_resume(run, goal, NULL) || run_state(run)->halt == HALT_END)
			return;
		goal.leaves_stop = true;
	} while (!is_at(run_state(run), rounds));
	g_free(run_take_output(run));
	for (guint i = 0; i < reads->len; i++) {
		const struct value *value = reads->pdata[i];
		g_auto(Arena) arena = { 0 };
		bool changed;
		const struct literal *data = value && !value_constant(value)
						     ? run_fetch(run, value, &arena, &changed, NULL)
						     : NULL;

		/* The cut reads a call's argument in the place of its body's input. */
		for (; data && value; value = value_argument(value))
			spool_put(cutter->spool, value, data, NULL);
	}
}

/* The graph is whole. What a run does not come to stays without data. */
static bool fetch(struct cutter *cutter, const GPtrArray *values, GError **err)
{
	if (cutter->request.feed)
		spool_fill(cutter->spool, cutter->request, values, false, NULL);
	for (guint i = 0; i < values->len && !interrupted; i++)
		if (!spool_knows(cutter->spool, values->pdata[i]))
			spool_put(cutter->spool, values->pdata[i], NULL, NULL);
	return keep_going(err) && spool_check(cutter->spool, err);
}

static const struct type *type_with_data(const struct type *old, const struct literal *data,
					 enum feeding feeding, struct arena *arena);

static void add_members(struct type *type, const struct type *old, const struct literal *data,
			enum feeding feeding, struct arena *arena)
{
	uint32_t step = data->kind == LITERAL_DICT ? 2 : 1, count = data->count / step;
	const struct type **members = arena_new(arena, const struct type *, count);
	const char **names = arena_new(arena, const char *, count);

	for (uint32_t i = 0; i < count; i++) {
		g_autofree char *name = literal_item_name("", data, (i + 1) * step - 1);

		names[i] = arena_strdup(arena, name + 1);
		members[i] = type_with_data(input_member_type(old, i),
					    &data->items[(i + 1) * step - 1], feeding, arena);
	}
	type->kind = step > 1 ? TYPE_MAP : TYPE_SEQUENCE;
	type->members = members;
	type->n_members = count;
	type->member_names = step > 1 ? names : old->n_members == count ? old->member_names : NULL;
}

/* As `input NAME FILE` would declare it, so that every command finds the data. */
static const struct type *type_with_data(const struct type *old, const struct literal *data,
					 enum feeding feeding, struct arena *arena)
{
	static const struct type unknown = { TYPE_UNKNOWN, .rank = -1 };
	static const struct literal none = { LITERAL_NONE };
	struct type *type = arena_copy(arena, old = old ? old : &unknown, sizeof(*type));
	bool holds_members = old->kind == TYPE_SEQUENCE || old->kind == TYPE_MAP ||
			     (old->kind == TYPE_UNKNOWN && literal_has_items(data));
	const struct tensor *tensor = holds_members ? NULL : literal_as_array(data, arena);

	type->replaced = NULL;
	if (data->kind == LITERAL_NONE) {
		type->fallback = &none;
		type->element = old->element && old->element->n_samples ? NULL : old->element;
	} else if (old->kind == TYPE_OPTIONAL) {
		type->encoded = (struct blob){ 0 };
		type->element = type_with_data(old->element, data, feeding, arena);
	} else if (tensor) {
		struct given_sample sample = { type_of_tensor(arena, tensor), tensor };

		if (!old->spelling && (feeding == FEED_FIXED || !old->dtype || old->rank < 0))
			*type = *sample.type;
		type->samples = arena_copy(arena, &sample, sizeof(sample));
		type->n_samples = 1;
	} else if (literal_has_items(data) && !data->count) {
		type->n_members = 0;
		type->fallback = arena_copy(arena, &(struct literal){ data->kind }, sizeof(*data));
	} else if (literal_has_items(data)) {
		add_members(type, old, data, feeding, arena);
	}
	return type;
}

static bool has_dynamic_size(const struct type *type)
{
	for (int i = 0; type && i < type->rank; i++)
		if (type->dims[i].size < 0)
			return true;
	return false;
}

static void give_data(struct cutter *cutter, struct value *value, const struct literal *data,
		      enum feeding feeding)
{
	struct arena *arena = &cutter->graph->arena;
	const struct type *old = value_declared_type(value);
	struct declaration declared = { type_with_data(old, data, feeding, arena) };

	declared.by_user = (value->declared && value->declared->by_user) ||
			   (feeding == FEED_FIXED && has_dynamic_size(old));
	edit_declare(cutter->graph, value, arena_copy(arena, &declared, sizeof(declared)));
}

/* Inference may have lost a type that the run knows. */
static void declare_unknown_types(struct cutter *cutter, const GPtrArray *values,
				  struct arena *arena)
{
	for (guint i = 0; i < values->len && !graph_is_torch(cutter->graph); i++) {
		struct value *value = values->pdata[i];
		const struct fact *fact = shapes_fact(cutter->shapes, value);
		bool is_unknown =
			fact->kind == TYPE_UNKNOWN || (fact->kind == TYPE_TENSOR && !fact->dtype);
		const struct literal *data =
			is_unknown ? spool_get(cutter->spool, value, arena) : NULL;

		if (data)
			give_data(cutter, value, data, FEED_FIXED);
	}
}

/* An input that comes from within a block is a new value, with the name of the old. */
static const struct value *source_of(const struct graph *graph, const struct value *input,
				     guint old_values, size_t since)
{
	for (size_t at = since; input->id >= old_values && at < journal_position(graph); at++) {
		const struct edit *edit = journal_entry(graph, at);
		const struct value *old = edit->other;

		if (edit->kind == EDIT_INPUT && old && edit->node->in[edit->index] == input &&
		    !strcmp(old->name, input->name))
			return old;
	}
	return input;
}

/* The sizes of the outputs follow from those that the inputs have been given. */
static void declare_outputs(struct cutter *cutter)
{
	struct graph *graph = cutter->graph;
	const struct node *ret = &graph->main->ret;
	const struct declaration **declared = arena_copy(
		&graph->arena, graph->main->result_declared, ret->n_in * sizeof(*declared));

	for (uint32_t i = 0; i < ret->n_in; i++)
		if (fact_is_complete(shapes_fact(cutter->shapes, ret->in[i])))
			declared[i] = declare_fact(graph, shapes_fact(cutter->shapes, ret->in[i]));
	edit_set_results(graph, graph->main, ret->in, declared, ret->n_in);
}

struct attempt {
	struct selection *kept;
	const GPtrArray *reads; /* what those nodes read from outside */
	GPtrArray *folded;
	GPtrArray *sources; /* for each input of the result: the value that it stands for */
};

static bool extract(struct cutter *cutter, struct attempt *attempt, struct arena *arena,
		    GError **err)
{
	struct graph *graph = cutter->graph;
	size_t start = journal_position(graph);
	guint old_values = graph->values->len;

	if (graph->measurement)
		edit_set_measurement(graph, NULL);
	for (guint i = 0; i < attempt->folded->len; i++) {
		struct value *value = attempt->folded->pdata[i];
		const struct literal *data = spool_get(cutter->spool, value, arena);

		if (data && data->kind == LITERAL_TENSOR && value->producer) {
			g_auto(Rewriter) rw = rewriter_open(graph);

			rw.at = value->producer;
			if (value->producer->n_out == 1)
				rw_replace_with_constants(&rw, value->producer, &data->tensor);
		}
	}
	declare_unknown_types(cutter, attempt->reads, arena);
	if (!extract_selection(graph, cutter->shapes, attempt->kept, SIZES_FED, err))
		return false;
	g_ptr_array_set_size(attempt->sources, 0);
	for (uint32_t i = 0; i < graph->main->n_inputs; i++)
		g_ptr_array_add(attempt->sources, (void *)source_of(graph, graph->main->inputs[i],
								    old_values, start));
	return true;
}

/* Only the cut itself shows which inputs it has, and which constant nodes it takes along. */
static bool cut_out(struct cutter *cutter, struct cut cut, GPtrArray *sources, struct arena *arena,
		    GError **err)
{
	size_t start = journal_position(cutter->graph);
	g_autoptr(Selection) kept = selection_new(cutter->graph);
	g_autoptr(GPtrArray) folded = g_ptr_array_new();
	bool is_final = true;

	for (guint i = 0; i < cut.nodes->len; i++)
		selection_add_node(kept, cut.nodes->pdata[i]);
	g_auto(Boundary) boundary = boundary_find(kept);
	struct attempt attempt = { kept, boundary.inputs, folded, sources };

	if (!fetch(cutter, boundary.inputs, err) || !extract(cutter, &attempt, arena, err))
		return false;
	for (guint i = 0; cut.folds && i < boundary.inputs->len; i++)
		if (((struct value *)boundary.inputs->pdata[i])->kind == VALUE_RESULT &&
		    value_is_live(boundary.inputs->pdata[i]))
			g_ptr_array_add(folded, boundary.inputs->pdata[i]);
	for (guint i = 0; i < sources->len; i++)
		is_final &= spool_knows(cutter->spool, sources->pdata[i]);
	if (is_final && !folded->len)
		return true;
	journal_seek(cutter->graph, start);
	return fetch(cutter, sources, err) && extract(cutter, &attempt, arena, err);
}

/* As a save would name them, so that a file of inputs fits both the graph and the saved model. */
static void name_inputs_for_python(struct graph *graph)
{
	g_auto(Rewriter) rw = rewriter_open(graph);

	for (uint32_t i = 0; i < graph->main->n_inputs; i++) {
		struct value *input = graph->main->inputs[i];
		g_autofree char *name = g_strconcat(g_ascii_isdigit(*input->name) ? "input_" : "",
						    input->name, NULL);

		g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
		if (value_is_model_input(input) && strcmp(name, input->name) != 0)
			edit_rename(graph, input, rw_value_name(&rw, name));
	}
}

bool cutter_apply(struct cutter *cutter, struct cut cut, struct arena *arena, GError **err)
{
	const struct block *main = cutter->graph->main;
	g_autoptr(GPtrArray) sources = g_ptr_array_new();

	if (cut.nodes && !cut_out(cutter, cut, sources, arena, err))
		return false;
	for (uint32_t i = 0; i < main->n_inputs && cut.feeding != FEED_SEEDED; i++) {
		struct value *input = main->inputs[i];
		const struct literal *data =
			value_is_model_input(input)
				? spool_get(cutter->spool, cut.nodes ? sources->pdata[i] : input,
					    arena)
				: NULL;

		if (data)
			give_data(cutter, input, data, cut.feeding);
	}
	if (cut.nodes && cut.feeding == FEED_FIXED && !graph_is_torch(cutter->graph))
		declare_outputs(cutter);
	if (cut.nodes && graph_is_torch(cutter->graph))
		name_inputs_for_python(cutter->graph);
	return keep_going(err) && spool_check(cutter->spool, err);
}
