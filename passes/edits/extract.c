/* Cuts a selection out as a model of its own. */
#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "passes/boundary.h"
#include "passes/edits/extract_sizes.h"
#include "passes/edits/extract_torch.h"

/* The innermost block that holds them all. */
static const struct block *common_block(const GPtrArray *nodes)
{
	const struct block *block = ((struct node *)nodes->pdata[0])->block;

	for (guint i = 1; i < nodes->len; i++)
		while (!node_within(nodes->pdata[i], block))
			block = block->owner->block;
	return block;
}

static struct bitset *constant_nodes(const struct graph *graph)
{
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	g_autoptr(GHashTable) assigned = torch_assigned_paths(graph);
	struct bitset *constant = bitset_new(graph->nodes->len);

	for_each_graph_node (node, graph) {
		bool is_state =
			node->op == OP_PRIM_GET_ATTR &&
			g_hash_table_contains(assigned, attr_string(node_attr(node, "path"), ""));
		bool is_constant = node->op != OP_UNKNOWN && !node_is_random(node) && !is_state;

		g_ptr_array_set_size(reads, 0);
		node_reads(node, reads);
		for (guint i = 0; i < reads->len && is_constant; i++) {
			const struct value *read = reads->pdata[i];

			is_constant = read->producer ? bitset_has(constant, read->producer->id)
						     : read->kind == VALUE_PARAM;
		}
		if (is_constant)
			bitset_add(constant, node->id);
	}
	return constant;
}

/* A Reshape whose target became an input would be of little use. */
static void add_needed_constants(struct selection *kept)
{
	g_autoptr(Bitset) constant = constant_nodes(kept->graph);
	g_autoptr(GPtrArray) work = selection_nodes(kept);
	g_autoptr(GPtrArray) producers = g_ptr_array_new();

	while (work->len) {
		node_predecessors(g_ptr_array_steal_index(work, work->len - 1), producers);
		for (guint i = 0; i < producers->len; i++) {
			struct node *producer = producers->pdata[i];

			if (bitset_has(constant, producer->id) &&
			    bitset_add(kept->nodes, producer->id))
				g_ptr_array_add(work, producer);
		}
	}
}

/* What is used outside, and the results of nodes that nothing uses. */
static GPtrArray *find_outputs(const struct selection *kept)
{
	g_auto(Boundary) boundary = boundary_find(kept);
	g_autoptr(GPtrArray) nodes = selection_nodes(kept);
	GPtrArray *outputs = g_ptr_array_new();
	const struct node *ret = &kept->graph->main->ret;
	g_autoptr(Bitset) wanted = bitset_new(kept->values->size);

	for (guint i = 0; i < boundary.outputs->len; i++)
		bitset_add(wanted, ((struct value *)boundary.outputs->pdata[i])->id);
	/* The model's own outputs come first, in their order. */
	for (uint32_t i = 0; i < ret->n_in; i++) {
		if (bitset_has(wanted, ret->in[i]->id))
			g_ptr_array_add(outputs, ret->in[i]);
		bitset_remove(wanted, ret->in[i]->id);
	}
	for (guint i = 0; i < nodes->len; i++) {
		const struct node *node = nodes->pdata[i];
		bool is_unused = node_is_unused(node);

		for (uint32_t k = 0; k < node->n_out; k++)
			if (node->out[k] && (is_unused || bitset_has(wanted, node->out[k]->id)))
				g_ptr_array_add(outputs, node->out[k]);
	}
	return outputs;
}

static void drop_other_nodes(struct graph *graph, const struct selection *kept, bool from_block)
{
	g_autoptr(GPtrArray) nodes = selection_nodes(kept);

	for (guint i = 0; from_block && i < nodes->len; i++)
		if (!node_is_inside(kept->nodes, ((struct node *)nodes->pdata[i])->block->owner))
			edit_move_node(graph, nodes->pdata[i], graph->main, NULL);
	for (struct node *node = graph->main->last, *prev; node; node = prev) {
		prev = node->prev;
		if (!bitset_has(kept->nodes, node->id))
			edit_remove_node(graph, node);
	}
}

/* A value of a block that is gone needs a twin in the main block. */
static struct value *in_main_block(struct graph *graph, struct value *value)
{
	if (value->block == graph->main)
		return value;
	struct value *twin = graph_new_value(graph, value->name);

	twin->block = graph->main;
	redirect_uses(graph, value, twin);
	return twin;
}

static void set_inputs(struct graph *graph, const struct boundary *boundary,
		       struct declaration *const *declared)
{
	struct block *model = graph->main;
	struct value **inputs =
		arena_new(&graph->arena, struct value *, model->n_inputs + boundary->inputs->len);
	uint32_t count = 0;

	for (uint32_t i = 0; i < model->n_inputs; i++) {
		if (model->inputs[i]->uses)
			inputs[count++] = model->inputs[i];
		else if (model->inputs[i]->kind == VALUE_INPUT)
			edit_define(graph, model->inputs[i], VALUE_DETACHED, NULL);
	}
	for (guint i = 0; i < boundary->inputs->len; i++) {
		if (!declared[i])
			continue;
		inputs[count] = in_main_block(graph, boundary->inputs->pdata[i]);
		edit_define(graph, inputs[count], VALUE_INPUT, NULL);
		edit_declare(graph, inputs[count++], declared[i]);
	}
	edit_set_block_inputs(graph, model, inputs, count);
}

static void set_params(struct graph *graph, const struct boundary *boundary)
{
	for (guint i = 0; i < boundary->parameters->len; i++) {
		struct value *param = boundary->parameters->pdata[i];

		if (param->block != graph->main)
			edit_define(graph, in_main_block(graph, param), VALUE_PARAM, param->tensor);
	}
	for (uint32_t i = 0; i < graph->main->n_params; i++)
		if (graph->main->params[i]->kind == VALUE_PARAM && !graph->main->params[i]->uses)
			edit_define(graph, graph->main->params[i], VALUE_DETACHED, NULL);
}

/* NULL for an input that the model has already. */
static bool declare_inputs(struct graph *graph, struct shapes *shapes, const GPtrArray *inputs,
			   struct declaration **declared, GError **err)
{
	for (guint i = 0; i < inputs->len; i++) {
		const struct value *input = inputs->pdata[i];
		const struct fact *fact = shapes_fact(shapes, input);

		if (value_is_model_input(input))
			continue;
		/* PyTorch needs no more than that it is a tensor, and `input` can say the rest. */
		if (!graph_is_torch(graph) &&
		    (fact->kind == TYPE_UNKNOWN || (fact->kind == TYPE_TENSOR && !fact->dtype)))
			return fail(err,
				    "%s would be an input, but its type is unknown; see `why`, or "
				    "cut elsewhere",
				    input->name);
		declared[i] = declare_as_input(graph, input, fact);
		declared[i]->by_user = shapes_sizes_are_stale(shapes);
	}
	return true;
}

/* What only the old declaration knew, as after an unknown op, is in the fact too. */
static const struct declaration **declare_outputs(struct graph *graph, struct shapes *shapes,
						  const GPtrArray *outputs)
{
	const struct declaration **declared =
		arena_new(&graph->arena, const struct declaration *, outputs->len);

	for (guint i = 0; i < outputs->len && !graph_is_torch(graph); i++)
		declared[i] = declare_fact(graph, shapes_fact(shapes, outputs->pdata[i]));
	return declared;
}

bool extract_selection(struct graph *graph, struct shapes *shapes,
		       const struct selection *selection, enum outer_sizes outer, GError **err)
{
	g_autoptr(GPtrArray) nodes = selection_nodes(selection);
	g_autoptr(Selection) kept = selection_new(graph);

	if (!nodes->len)
		return fail(err, "the selection holds no node");
	const struct block *home = common_block(nodes);

	for (guint i = 0; i < nodes->len; i++)
		bitset_add(kept->nodes, node_within(nodes->pdata[i], home)->id);
	g_autoptr(GPtrArray) outputs = find_outputs(kept);

	if (graph_is_torch(graph)) {
		prune_outputs(graph, outputs);
		bypass_calls(graph, home);
	}
	if (!outputs->len)
		return fail(err, "no value leaves the selection, so it would have no output");
	do {
		if (!keep_going(err))
			return false;
		add_needed_constants(kept);
	} while (graph_is_torch(graph) && add_needed_writes(kept, home));
	g_auto(Boundary) boundary = boundary_find(kept);
	g_autoptr(GArray) sizes = find_known_sizes(shapes, boundary.inputs);
	g_autoptr(GArray) computed =
		outer == SIZES_COMPUTED ? find_size_inputs(graph, shapes, boundary.inputs) : NULL;
	g_autofree struct declaration **of_inputs =
		g_new0(struct declaration *, boundary.inputs->len + 1);
	const struct declaration **of_outputs = declare_outputs(graph, shapes, outputs);

	if (!declare_inputs(graph, shapes, boundary.inputs, of_inputs, err))
		return false;
	edit_set_results(graph, graph->main,
			 arena_copy(&graph->arena, outputs->pdata, outputs->len * sizeof(gpointer)),
			 of_outputs, outputs->len);
	drop_other_nodes(graph, kept, home != graph->main);
	read_known_sizes(graph, sizes);
	if (computed)
		compute_size_inputs(graph, computed);
	set_inputs(graph, &boundary, of_inputs);
	set_params(graph, &boundary);
	remove_uncalled_functions(graph);
	refresh_defects(graph);
	return true;
}
