/* A model imports one version of ONNX's ops, so all nodes move to a later one in one rewrite. */
#include "ir/graph/torch.h"
#include "passes/rewrites/opset_changes.h"

static const char *refuse(struct rewriter *rw, const struct node *node, const char *problem)
{
	return rw_fail(rw, "cannot raise the %s @%u%s%s: %s", node->type->name, node->id,
		       *node->name ? " " : "", node->name, problem);
}

static bool is_standard(const char *domain)
{
	return opset_version(&(struct opset){ domain, 1 }, 1, DOMAIN_ONNX);
}

static void import_opset(struct graph *graph, int target)
{
	struct opset *opsets =
		arena_copy(&graph->arena, graph->opsets, graph->n_opsets * sizeof(*opsets));

	for (uint32_t i = 0; i < graph->n_opsets; i++)
		if (is_standard(opsets[i].domain))
			opsets[i].version = target;
	edit_set_opsets(graph, opsets, graph->n_opsets);
}

/* The oldest format had to list weights as inputs. In a later one that would make them settable. */
static void unlist_params(struct graph *graph, struct block *block)
{
	struct value **inputs = arena_new(&graph->arena, struct value *, block->n_inputs);
	uint32_t count = 0;

	for (uint32_t i = 0; i < block->n_inputs; i++)
		if (block->inputs[i]->kind == VALUE_INPUT)
			inputs[count++] = block->inputs[i];
	if (count < block->n_inputs)
		edit_set_block_inputs(graph, block, inputs, count);
}

static void raise_format(struct graph *graph, uint32_t version)
{
	bool frees_params = graph->format_version <= 3 && version > 3;
	struct block *block;

	if (graph->format_version < version)
		edit_set_format_version(graph, version);
	if (!frees_params)
		return;
	unlist_params(graph, graph->main);
	for_each_graph_node (node, graph)
		for (uint32_t i = 0; node->has_blocks && (block = node_block(node, i)); i++)
			unlist_params(graph, block);
}

static void raise_node(struct rewriter *rw, struct node *node, int target)
{
	const struct op_type *old = node->type;
	struct upgrade up = { rw, node, NULL, target };
	const char *problem = NULL;
	bool is_sound = rw_is_sound(rw, node);

	rw->at = node;
	for (const struct opset_change *change = opset_changes; change->opset && !problem;
	     change++) {
		if (!change_applies(change, up.node->op, old->opset, target))
			continue;
		/* Asked before the first edit, while the node is still of one opset. */
		up.data = up.data ? up.data : rw_fact(rw, node_input(node, 0));
		problem = is_sound ? change->adapt(&up) : "`check` finds an error in it";
	}
	if (problem)
		refuse(rw, node, problem);
	else if (up.node->type == old)
		edit_set_op_type(
			rw->graph, up.node,
			graph_op_type(rw->graph, old->domain, old->name, old->overload, target));
}

static const char *raise_opset(struct rewriter *rw)
{
	if (graph_is_torch(rw->graph))
		return rw_fail(rw, "only an ONNX model has an opset");
	struct graph *graph = rw->graph;
	int current = graph_opset(graph, DOMAIN_ONNX);
	int64_t target = rw_option(rw, "to");

	if (!current || target == current)
		return NULL;
	if (target < current)
		return rw_fail(rw, "the model has opset %d, which cannot be lowered to %d", current,
			       (int)target);
	if (target > NEWEST_OPSET)
		return rw_fail(rw, "the newest opset that nndb knows is %d", NEWEST_OPSET);
	if (current < OLDEST_RAISED_OPSET)
		return rw_fail(rw, "the model has opset %d, and only opsets %d to %d are known",
			       current, OLDEST_RAISED_OPSET, NEWEST_OPSET);
	g_autoptr(GPtrArray) nodes = g_ptr_array_new();

	for_each_graph_node (node, graph) {
		if (node->op == OP_CALL)
			return refuse(rw, node, "it calls a function; run inline-functions first");
		if (is_standard(node->type->domain) && node->op == OP_UNKNOWN)
			return refuse(rw, node, "it is not a known op");
		if (is_standard(node->type->domain))
			g_ptr_array_add(nodes, node);
	}
	/* Nothing calls them, and their old imports would clash with the model's. */
	for (guint i = 0; i < graph->functions->len; i++)
		if (!((struct function *)graph->functions->pdata[i])->removed)
			edit_remove_function(graph, graph->functions->pdata[i]);
	import_opset(graph, target);
	raise_format(graph, first_format_version(target));
	for (guint i = 0; i < nodes->len && !rw->error; i++)
		raise_node(rw, nodes->pdata[i], target);
	return "every node is restated for the new opset";
}

const struct pass pass_raise_opset = {
	.name = "raise-opset",
	.summary = "move the model to a later opset",
	.options = { { "to", OPTION_NUMBER, 21, "the new opset" } },
	.rewrite_model = raise_opset,
};
