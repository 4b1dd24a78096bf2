/* Data that is not fed becomes weights, and PyTorch's numbers and lists become constants. */
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/torch.h"
#include "passes/data_types.h"
#include "passes/trace/maker.h"

const struct op_type *maker_op(struct maker *maker, enum op op)
{
	if (maker->dialect == DIALECT_TORCH)
		return torch_op_type(maker->graph, op_table[op].name);
	return graph_op_type(maker->graph, DOMAIN_ONNX, op_table[op].name, "",
			     graph_opset(maker->graph, DOMAIN_ONNX));
}

static struct value *store_tensor(struct maker *maker, const char *name,
				  const struct tensor *tensor)
{
	struct value *param = graph_new_value(maker->graph, name);

	param->kind = VALUE_PARAM;
	param->tensor = tensor;
	param->block = maker->graph->main;
	param->listed = true;
	if (maker->dialect == DIALECT_TORCH)
		declare_type(maker->graph, param, torch_type(&maker->graph->arena, "Tensor"));
	g_ptr_array_add(maker->params, param);
	return param;
}

static struct value *store(struct maker *maker, const char *name, const struct literal *data,
			   const struct type *type);

static struct value *store_members(struct maker *maker, const char *name,
				   const struct literal *data, const struct type *type)
{
	static const enum op makers[] = { [LITERAL_LIST] = OP_PRIM_LIST_CONSTRUCT,
					  [LITERAL_TUPLE] = OP_PRIM_TUPLE_CONSTRUCT,
					  [LITERAL_DICT] = OP_PRIM_DICT_CONSTRUCT };
	struct arena *arena = &maker->graph->arena;
	struct value **members = arena_new(arena, struct value *, data->count);
	uint32_t step = data->kind == LITERAL_DICT ? 2 : 1;

	for (uint32_t i = 0; i < data->count; i++) {
		bool is_typed = i % step == step - 1 && i / step < type->n_members;

		members[i] = store(maker, *name ? arena_printf(arena, "%s_%u", name, i / step) : "",
				   &data->items[i],
				   is_typed ? type->members[i / step]
					    : data_type(arena, &data->items[i], NULL));
	}
	return append_op(maker->graph,
			 maker_op(maker, maker->dialect == DIALECT_TORCH ? makers[data->kind]
									 : OP_SEQUENCE_CONSTRUCT),
			 (struct value_list){ data->count, members }, (struct attr_list){ 0 });
}

static struct value *store(struct maker *maker, const char *name, const struct literal *data,
			   const struct type *type)
{
	bool is_torch = maker->dialect == DIALECT_TORCH;
	struct value *value;

	if (data->kind == LITERAL_TENSOR && (is_torch || type->kind != TYPE_OPTIONAL))
		return store_tensor(maker, name, data->tensor);
	if (!is_torch && (maker->dialect != DIALECT_ONNX || type->kind != TYPE_SEQUENCE ||
			  !data_holds_tensor(data))) {
		keep_first_error(&maker->error, "%s is no tensor, so it cannot be stored; feed it",
				 *name ? name : "an argument");
		return graph_new_value(maker->graph, name);
	}
	/* TorchScript copies a constant list at each use, and an op may append to this one. */
	if (literal_has_items(data))
		value = store_members(maker, name, data,
				      type->kind == TYPE_OPTIONAL && type->element ? type->element
										   : type);
	else
		value = append_op(maker->graph, maker_op(maker, OP_PRIM_CONSTANT),
				  (struct value_list){ 0 },
				  ATTRS({ "value", ATTR_LITERAL, .count = 1, .literal = data }));
	if (is_torch)
		declare_type(maker->graph, value,
			     torch_type(&maker->graph->arena,
					type->spelling ? type->spelling : "List[Tensor]"));
	return value;
}

struct value *store_leaf(const struct value *leaf, void *data)
{
	struct maker *maker = data;
	const struct taped *known = taped(maker->recording, leaf);

	return store(maker, leaf->name, known->data, known->actual);
}
