#include "ir/formats/assembly.h"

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

const char *claim_free_name(struct graph *graph, GHashTable *taken, const char *wish,
			    char separator)
{
	g_autoptr(GString) name = g_string_new(wish);
	void *first, *repeats;

	if (g_hash_table_lookup_extended(taken, wish, &first, &repeats)) {
		guint count = GPOINTER_TO_UINT(repeats);

		do
			g_string_printf(name, "%s%c%u", wish, separator, ++count);
		while (g_hash_table_contains(taken, name->str));
		g_hash_table_insert(taken, first, GUINT_TO_POINTER(count));
	}
	char *kept = arena_strdup(&graph->arena, name->str);

	g_hash_table_insert(taken, kept, NULL);
	return kept;
}
