/* What a trace declares of its values. */
#include "ir/graph/torch.h"
#include "ir/shapes/declared.h"
#include "passes/trace/maker.h"

const struct type *plain_type(struct maker *maker, const struct value *old)
{
	const struct type *declared = value_declared_type(old);
	const struct type *actual = taped(maker->recording, old)->actual;

	if (maker->dialect == DIALECT_TORCH && value_spelling(old))
		return torch_type(&maker->graph->arena, value_spelling(old));
	if (!actual || actual->kind == TYPE_TENSOR)
		return actual ? actual : maker->dialect == DIALECT_TORCH ? declared : NULL;
	if (!actual->n_members)
		return declared;
	struct type sequence = *actual, member = { TYPE_TENSOR, actual->members[0]->dtype, -1 };

	sequence.element = arena_copy(&maker->graph->arena, &member, sizeof(member));
	return arena_copy(&maker->graph->arena, &sequence, sizeof(sequence));
}

/* A size that other data could change is left open. Where inference cannot tell, the tape does. */
static const struct type *type_to_declare(struct maker *maker, const struct value *old,
					  const struct fact *fact)
{
	struct arena *arena = &maker->graph->arena;
	const struct type *actual = taped(maker->recording, old)->actual;
	bool is_tensor = actual && actual->kind == TYPE_TENSOR && fact->kind <= TYPE_TENSOR;

	if (!is_tensor)
		return NULL;
	struct declared_dim *dims = arena_new(arena, struct declared_dim, actual->rank);
	bool varies = bitset_has(maker->needs.varying, old->id) && fact->kind == TYPE_TENSOR &&
		      old->producer && old->producer->op != OP_UNKNOWN;

	for (int i = 0; i < actual->rank; i++) {
		dim_t size = fact->shape.count == actual->rank ? fact->shape.at[i] : DIM_UNKNOWN;

		dims[i].size = (dim_is_known(size) ? !dim_is_const(size) : varies)
				       ? -1
				       : actual->dims[i].size;
	}
	return arena_copy(arena, &(struct type){ TYPE_TENSOR, actual->dtype, actual->rank, dims },
			  sizeof(struct type));
}

/* ONNX declares an output in one place only. */
static void declare_results(struct maker *maker)
{
	struct block *main = maker->graph->main;
	const struct declaration **declared =
		arena_new(&maker->graph->arena, const struct declaration *, main->ret.n_in);

	for (uint32_t i = 0; i < main->ret.n_in; i++) {
		declared[i] = main->ret.in[i]->declared;
		if (maker->dialect == DIALECT_ONNX && main->ret.in[i]->producer)
			main->ret.in[i]->declared = NULL;
	}
	main->result_declared = declared;
}

void declare_values(struct maker *maker)
{
	struct graph *graph = maker->graph;
	const struct node *ret = &graph->main->ret;
	g_autofree const struct type **types = g_new0(const struct type *, graph->values->len + 1);
	struct shapes *shapes = shapes_new(graph);

	for_each_bit (id, maker->needs.nodes) {
		const struct node *old = graph_node(maker->recording->tape, id);

		for (uint32_t i = 0; i < old->n_out; i++) {
			struct value *value = copier_read(&maker->copier, old->out[i]);

			if (value && value->producer && !value_spelling(value))
				types[value->id] = type_to_declare(maker, old->out[i],
								   shapes_fact(shapes, value));
		}
	}
	/* The engine shows no constant, and nothing within a function. */
	for (uint32_t id = 0; id < graph->values->len; id++) {
		const struct value *value = graph_value(graph, id);
		const struct fact *fact = value->producer && value->block == graph->main &&
							  !types[id] && !value->declared
						  ? shapes_fact(shapes, value)
						  : &fact_unknown;

		if (fact->kind == TYPE_TENSOR && fact->dtype && dims_all_const(fact->shape))
			types[id] = declarable_type(&graph->arena, fact);
	}
	for (uint32_t i = 0; i < ret->n_in; i++)
		if (!types[ret->in[i]->id] && !ret->in[i]->declared)
			types[ret->in[i]->id] =
				declarable_type(&graph->arena, shapes_fact(shapes, ret->in[i]));
	shapes_free(shapes);
	for (uint32_t id = 0; id < graph->values->len; id++)
		if (types[id])
			declare_type(graph, graph_value(graph, id), types[id]);
	declare_results(maker);
}
