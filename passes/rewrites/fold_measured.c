/*
 * Folds what is constant now that shapes are measured. The engine computes the results, so this
 * also folds ops that nndb has no arithmetic for. Only the last of each constant chain is fetched.
 */
#include "ir/engines/run.h"
#include "ir/graph/aliases.h"
#include "ir/graph/bounds.h"
#include "ir/graph/measurement.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"
#include "passes/inputs.h"
#include "passes/links.h"
#include "passes/rewrites/folding.h"

struct harvest {
	struct rewriter *rw;
	struct shapes *shapes;
	struct aliases *aliases;       /* NULL for ONNX */
	struct bitset *foldable, *fit; /* values; nodes that may go */
	GHashTable *data;              /* value -> struct literal */
};

static bool can_be_stored(const struct harvest *harvest, const struct value *value)
{
	const struct fact *fact = shapes_fact(harvest->shapes, value);
	dim_t count = dims_product(fact->shape);

	if (!bitset_has(harvest->foldable, value->id) || fact->kind != TYPE_TENSOR ||
	    !dtype_bits(fact->dtype) || !dim_is_const(count) ||
	    (harvest->aliases && aliases_is_written(harvest->aliases, value)))
		return false;
	return count <= MAX_ELEMENTS &&
	       dtype_bytes(fact->dtype, count) <= (uint64_t)rw_option(harvest->rw, "limit");
}

static bool can_fold(struct harvest *harvest, const struct node *node)
{
	if (node->has_blocks || node_is_unused(node) || !run_enters(node->block) ||
	    node->op == OP_CONSTANT || (op_type_is_paddle(node->type) && !node->n_in) ||
	    node->op == OP_PRIM_CONSTANT || node->op == OP_PRIM_UNINITIALIZED ||
	    node_has_effects(node) || node_unpacks_weights(harvest->rw, node))
		return false;
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && node->out[i]->uses && !can_be_stored(harvest, node->out[i]))
			return false;
	return true;
}

static bool is_last_of_chain(const struct harvest *harvest, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i])
			for_each_use (use, node->out[i])
				if (!bitset_has(harvest->fit, use->node->id))
					return true;
	return false;
}

static bool keep(const struct value *value, const struct literal *data, const char *remark,
		 void *context, GError **err)
{
	struct harvest *harvest = context;
	struct arena *arena = &harvest->rw->graph->arena;

	if (!data)
		return true;
	struct literal copy = literal_copy(arena, data);

	if (data->kind == LITERAL_TENSOR) {
		copy.tensor = rw_copy_tensor(harvest->rw, data->tensor->dtype, data->tensor->rank,
					     data->tensor->dims, data->tensor->data);
		if (!copy.tensor)
			return true;
	}
	g_hash_table_insert(harvest->data, (void *)value, arena_copy(arena, &copy, sizeof(copy)));
	return true;
}

static void fetch(struct harvest *harvest)
{
	const struct graph *graph = harvest->rw->graph;
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();
	g_autoptr(GError) error = NULL;

	for_each_graph_node (node, graph)
		if (can_fold(harvest, node))
			bitset_add(harvest->fit, node->id);
	for_each_bit (id, harvest->fit) {
		const struct node *node = graph_node(graph, id);

		for (uint32_t i = 0; i < node->n_out && is_last_of_chain(harvest, node); i++)
			if (node->out[i] && node->out[i]->uses)
				g_ptr_array_add(wanted, node->out[i]);
	}
	if (wanted->len && !rw_compute(harvest->rw, wanted, keep, harvest, &error))
		rw_fail(harvest->rw, "%s", error->message);
}

/* The type with the measured shapes where it has none; the same one if that adds nothing. */
static const struct type *with_shapes(struct arena *arena, const struct type *old,
				      const struct type *seen)
{
	struct type type = old ? *old : (struct type){ TYPE_UNKNOWN, .rank = -1 };
	bool is_new = false;

	if (!seen || seen->spelling)
		return old;
	if (type.kind == TYPE_OPTIONAL) {
		type.element = with_shapes(arena, old->element, seen);
		is_new = type.element != old->element;
	} else if (seen->kind == TYPE_TENSOR && type.kind <= TYPE_TENSOR && type.rank < 0) {
		type.kind = TYPE_TENSOR;
		type.dtype = seen->dtype;
		type.rank = seen->rank;
		type.dims = seen->dims;
		is_new = true;
	} else if (seen->kind == TYPE_SEQUENCE && type.kind == TYPE_SEQUENCE && type.spelling) {
		const struct type **members =
			arena_new(arena, const struct type *, seen->n_members);

		for (uint32_t i = 0; i < seen->n_members; i++) {
			members[i] =
				with_shapes(arena, input_member_type(old, i), seen->members[i]);
			is_new |= members[i] != input_member_type(old, i);
		}
		type.members = members;
		type.n_members = seen->n_members;
	}
	type.encoded = (struct blob){ 0 };
	return is_new ? arena_copy(arena, &type, sizeof(type)) : old;
}

/* NULL if the input is declared well enough. */
static const struct type *pinned_type(struct graph *graph, const struct value *input)
{
	const struct type *old = value_declared_type(input);
	const struct type *type = with_shapes(&graph->arena, old, measured_type(graph, input, 0));

	return type != old && value_is_model_input(input) ? type : NULL;
}

/* Data of another shape would give wrong results in silence, so a run must refuse it. */
static const char *pin_input(struct rewriter *rw, struct value *input)
{
	struct declaration declared =
		input->declared ? *input->declared : (struct declaration){ 0 };

	if (!(declared.type = pinned_type(rw->graph, input)))
		return NULL;
	edit_declare(rw->graph, input, arena_copy(&rw->graph->arena, &declared, sizeof(declared)));
	return "what is folded holds only for the shape that was measured";
}

static void *begin(struct rewriter *rw)
{
	struct harvest harvest = { rw, .data = g_hash_table_new(NULL, NULL) };

	if (!rw->graph->measurement) {
		rw_fail(rw, "nothing is measured; use `measure` first");
		return harvest.data;
	}
	/* A run since the measurement may have had other shapes, so the inputs come first. */
	for (uint32_t i = 0; i < rw->graph->main->n_inputs; i++)
		if (pinned_type(rw->graph, rw->graph->main->inputs[i]))
			return harvest.data;
	g_autoptr(Shapes) shapes = shapes_new_for_measured_rewrites(rw->graph);
	g_autoptr(Aliases) aliases = graph_is_torch(rw->graph) ? aliases_new(rw->graph) : NULL;
	g_autoptr(Bitset) foldable = links_foldable(rw->graph, shapes);
	g_autoptr(Bitset) fit = bitset_new(rw->graph->nodes->len);

	harvest = (struct harvest){ rw, shapes, aliases, foldable, fit, harvest.data };
	fetch(&harvest);
	return harvest.data;
}

static const char *fold_measured(struct rewriter *rw, struct node *node)
{
	g_autofree struct literal *literals = g_new0(struct literal, node->n_out + 1);
	g_autofree const struct tensor **tensors = g_new0(const struct tensor *, node->n_out + 1);

	for (uint32_t i = 0; i < node->n_out; i++) {
		const struct literal *data = g_hash_table_lookup(rw->state, node->out[i]);

		if (!data && node->out[i] && node->out[i]->uses)
			return NULL;
		literals[i] = data ? *data : literal_none();
		tensors[i] = literals[i].kind == LITERAL_TENSOR ? literals[i].tensor : NULL;
	}
	if (node_is_unused(node))
		return NULL;
	if (graph_is_torch(rw->graph))
		rw_replace_with_literals(rw, node, literals);
	else
		rw_replace_with_constants(rw, node, tensors);
	return "it is the same in every run at these shapes";
}

const struct pass pass_fold_measured = {
	.name = "fold-measured",
	.summary = "fold what is constant at the shapes that `measure` ran",
	.options = { { "limit", OPTION_BYTES, 16 << 20, "the largest constant to make" } },
	.knows_paddle = true,
	.rewrite_input = pin_input,
	.rewrite = fold_measured,
	.begin = begin,
	.end = (GDestroyNotify)g_hash_table_unref,
};
