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

void node_copy_attrs(struct graph *graph, const struct node *old, struct node *node,
		     struct attr_copier copier)
{
	struct attr *attrs = arena_new(&graph->arena, struct attr, old->n_attrs);

	node->attrs = attrs;
	for (uint32_t i = 0; i < old->n_attrs; i++) {
		const struct attr *given = &old->attrs[i];

		if (copier.resolve && !(given = copier.resolve(copier.data, given)))
			continue;
		struct attr *attr = &attrs[node->n_attrs++];

		*attr = *given;
		attr->name = old->attrs[i].name;
		if (attr->kind != ATTR_BLOCK || !attr->count)
			continue;
		struct block **blocks = arena_new(&graph->arena, struct block *, attr->count);

		for (uint32_t k = 0; k < attr->count; k++)
			blocks[k] = copier.copy_block(copier.data, given->blocks[k], node);
		attr->blocks = blocks;
		node->has_blocks = true;
	}
}
