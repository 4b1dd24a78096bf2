#include "passes/links.h"

#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "passes/flow/wiring.h"

struct folder {
	struct shapes *shapes;
	const struct bitset *wanted; /* with all that they depend on */
	struct bitset *constant;
	GPtrArray *reads;
};

static bool input_is_fixed(const struct folder *folder, const struct node *node, uint32_t index)
{
	const struct op_traits *traits = node_traits(node);
	const struct value *input = node->in[index];

	if (!input || bitset_has(folder->constant, input->id) ||
	    input_set_has(traits->type_only, index))
		return true;
	return input_set_has(traits->shape_only, index) &&
	       dims_all_const(shapes_fact(folder->shapes, input)->shape);
}

static bool branches_are_fixed(const struct folder *folder, const struct node *node,
			       uint32_t output)
{
	const struct block *branch;

	for (uint32_t i = 0; (branch = node_block(node, i)); i++)
		if (output >= branch->ret.n_in ||
		    !bitset_has(folder->constant, branch->ret.in[output]->id))
			return false;
	return true;
}

static bool follows_from_constants(struct folder *folder, const struct node *node, uint32_t output)
{
	if (node->op == OP_UNKNOWN)
		return false;
	if (node->op == OP_PRIM_CALL)
		return branches_are_fixed(folder, node, output);
	for (uint32_t i = 0; i < node->n_in; i++)
		if (!input_is_fixed(folder, node, i))
			return false;
	if (node->op == OP_IF)
		return branches_are_fixed(folder, node, output);
	g_ptr_array_set_size(folder->reads, 0);
	if (node->has_blocks)
		node_reads(node, folder->reads);
	for (guint i = 0; i < folder->reads->len; i++)
		if (!bitset_has(folder->constant, ((struct value *)folder->reads->pdata[i])->id))
			return false;
	return !node_is_random(node);
}

static void find_constants(struct folder *folder, const struct block *block)
{
	for (uint32_t i = 0; i < block->n_params; i++)
		if (block->params[i]->kind == VALUE_PARAM)
			bitset_add(folder->constant, block->params[i]->id);
	for (const struct node *node = block->first; node && !interrupted; node = node->next) {
		const struct block *nested;

		for (uint32_t i = 0; node->op == OP_PRIM_CALL && i < node->n_in; i++)
			if (bitset_has(folder->constant, node->in[i]->id))
				bitset_add(folder->constant, node_block(node, 0)->inputs[i]->id);
		for (uint32_t i = 0; (nested = node_block(node, i)); i++)
			find_constants(folder, nested);
		for (uint32_t i = 0; i < node->n_out; i++) {
			const struct value *output = node->out[i];

			/* Inference also sees a fixed dimension picked from among dynamic ones. */
			if (output && bitset_has(folder->wanted, output->id) &&
			    (follows_from_constants(folder, node, i) ||
			     fact_is_constant(shapes_fact(folder->shapes, output))))
				bitset_add(folder->constant, output->id);
		}
	}
}

static struct bitset *foldable_among(const struct graph *graph, struct shapes *shapes,
				     const struct bitset *wanted, const struct bitset *alive)
{
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	struct folder folder = { shapes, wanted, .reads = reads };

	if (graph_is_torch(graph)) {
		folder.constant = wired_constants(graph, shapes);
	} else {
		folder.constant = bitset_new(graph->values->len);
		find_constants(&folder, graph->main);
	}
	bitset_intersect(folder.constant, alive);
	return folder.constant;
}

struct bitset *links_foldable(const struct graph *graph, struct shapes *shapes)
{
	g_autoptr(Bitset) alive = flow_alive(graph);

	return foldable_among(graph, shapes, alive, alive);
}

static bool all_foldable(struct shapes *shapes, const struct selection *selection)
{
	g_autoptr(Bitset) ancestors = graph_is_torch(selection->graph)
					      ? NULL
					      : flow_ancestors(selection->graph, selection->values);
	g_autoptr(Bitset) alive = flow_alive(selection->graph);
	g_autoptr(Bitset) foldable = foldable_among(selection->graph, shapes, ancestors, alive);

	bitset_intersect(foldable, selection->values);
	return bitset_count(foldable) == bitset_count(selection->values);
}

static void list_written(const struct selection *selection, const struct bitset *reached,
			 GPtrArray *written)
{
	for_each_bit (id, reached) {
		struct value *value = graph_value(selection->graph, id);

		if (!bitset_has(selection->values, id) &&
		    (value->kind == VALUE_PARAM || value_is_model_input(value)))
			g_ptr_array_add(written, value);
	}
}

static bool has_effect(const struct selection *selection)
{
	g_autoptr(Bitset) alive = flow_alive(selection->graph);

	bitset_intersect(alive, selection->values);
	return bitset_count(alive);
}

struct links links_find(struct shapes *shapes, const struct selection *selection)
{
	const struct block *model = selection->graph->main;
	g_autofree uint8_t *needs = flow_needs(selection->graph, selection->values);
	g_autoptr(Bitset) reached = flow_descendants(selection->graph, selection->values);
	struct links links = { g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
			       g_ptr_array_new() };
	bool is_torch = graph_is_torch(selection->graph);

	for (uint32_t i = 0; i < model->n_inputs; i++) {
		struct value *input = model->inputs[i];

		if (input->kind == VALUE_INPUT && needs[input->id] >= ASPECT_SHAPE)
			g_ptr_array_add(needs[input->id] == ASPECT_DATA ? links.inputs
									: links.shape_inputs,
					input);
	}
	if (is_torch)
		list_written(selection, reached, links.writes);
	for (uint32_t i = 0; i < model->ret.n_in; i++) {
		if (bitset_has(reached, model->ret.in[i]->id))
			g_ptr_array_add(links.outputs, model->ret.in[i]);
		bitset_remove(reached, model->ret.in[i]->id);
	}
	links.dead = !links.outputs->len && !(is_torch && has_effect(selection));
	links.foldable = !links.dead && all_foldable(shapes, selection);
	/* The edges can suggest a link to data that inference rules out. */
	if (links.foldable)
		g_ptr_array_set_size(links.inputs, 0);
	return links;
}

void links_clear(struct links *links)
{
	g_ptr_array_unref(links->inputs);
	g_ptr_array_unref(links->shape_inputs);
	g_ptr_array_unref(links->outputs);
	g_ptr_array_unref(links->writes);
}
