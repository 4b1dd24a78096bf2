#include "ir/graph/assembly.h"

#include "ir/expansion/definition.h"
#include "ir/graph/build.h"

const struct op_type *op_type_copy(struct graph *into, const struct op_type *type, int opset)
{
	if (type->slots)
		return paddle_op_type(into, type->domain, type->name, *type->slots,
				      type->definition ? OP_UNKNOWN : type->op);
	struct op_type *copy = (struct op_type *)graph_op_type(into, type->domain, type->name,
							       type->overload, opset);

	copy->writes |= type->writes;
	if (!copy->arguments)
		copy->arguments = type->arguments;
	return copy;
}

void place_node(struct node *node, struct block *block, struct node *before)
{
	block_link_node(block, node, before);
	for (uint32_t i = 0; i < node->n_in; i++)
		node_link_input(node, i);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!node->out[i])
			continue;
		node->out[i]->kind = VALUE_RESULT;
		node->out[i]->producer = node;
		node->out[i]->block = block;
	}
}

struct value *append_op(struct graph *graph, const struct op_type *type, struct value_list inputs,
			struct attr_list attrs)
{
	struct node *node = graph_new_node(graph, type, "", inputs.count, 1);

	for (uint32_t i = 0; i < inputs.count; i++)
		node->in[i] = inputs.at[i];
	node->out[0] = graph_new_value(graph, "");
	node->n_attrs = attrs.count;
	if (attrs.count)
		node->attrs = arena_copy(&graph->arena, attrs.at, attrs.count * sizeof(*attrs.at));
	place_node(node, graph->main, NULL);
	return node->out[0];
}

void declare_type(struct graph *graph, struct value *value, const struct type *type)
{
	struct declaration declared = { type, value->declared ? value->declared->notes : NULL };

	value->declared = type ? arena_copy(&graph->arena, &declared, sizeof(declared)) : NULL;
}

static void copy_definitions(const struct copying *copying, const struct block *old,
			     struct block *block)
{
	struct arena *arena = &copying->into->arena;

	block->params = arena_new(arena, struct value *, old->n_params);
	block->params_room = old->n_params;
	for (uint32_t i = 0; i < old->n_params; i++) {
		if (old->params[i]->kind != VALUE_PARAM)
			continue;
		struct value *param = copying->define(copying->data, old->params[i], block);

		param->listed = true;
		block->params[block->n_params++] = param;
	}
	block->inputs = arena_new(arena, struct value *, old->n_inputs);
	for (uint32_t i = 0; i < old->n_inputs; i++) {
		const struct value *input = old->inputs[i];

		/* The writer lists weights as inputs again for a format that wants that. */
		if (input->kind != VALUE_PARAM || input->block != old)
			block->inputs[block->n_inputs++] =
				copying->define(copying->data, input, block);
	}
}

void block_copy(const struct copying *copying, const struct block *old, struct block *block)
{
	block->name = old->name;
	block->notes = old->notes;
	block->result_declared = old->result_declared;
	copy_definitions(copying, old, block);
	for_each_node (node, old)
		copying->append(copying->data, node, block);
	node_allocate_inputs(copying->into, &block->ret, old->ret.n_in);
	for (uint32_t i = 0; i < old->ret.n_in; i++) {
		block->ret.in[i] = copying->read(copying->data, old->ret.in[i], block);
		if (!copying->stays_unlinked)
			node_link_input(&block->ret, i);
	}
}

void node_copy_attrs(const struct copying *copying, const struct node *old, struct node *node)
{
	struct graph *graph = copying->into;
	struct attr *attrs = arena_new(&graph->arena, struct attr, old->n_attrs);

	node->attrs = attrs;
	for (uint32_t i = 0; i < old->n_attrs; i++) {
		const struct attr *given = &old->attrs[i];

		if (copying->resolve && !(given = copying->resolve(copying->data, given)))
			continue;
		struct attr *attr = &attrs[node->n_attrs++];

		*attr = *given;
		attr->name = old->attrs[i].name;
		if (attr->kind != ATTR_BLOCK || !attr->count)
			continue;
		struct block **blocks = arena_new(&graph->arena, struct block *, attr->count);

		for (uint32_t k = 0; k < attr->count; k++) {
			blocks[k] = graph_new_block(graph, node, copying->function);
			block_copy(copying, given->blocks[k], blocks[k]);
		}
		attr->blocks = blocks;
		node->has_blocks = true;
	}
}

const struct attr *function_default(const struct function *function, const char *name)
{
	const struct attr *attr = attrs_find(function->attrs, function->n_attrs, name);

	return attr && attr->kind != ATTR_NONE ? attr : NULL;
}
