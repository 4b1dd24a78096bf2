#include "passes/boundary.h"

#include "ir/graph/neighbours.h"

static bool is_inside(const struct bitset *nodes, const struct node *node)
{
	while (node && !bitset_has(nodes, node->id))
		node = node->block->owner;
	return node;
}

static bool is_used_outside(const struct bitset *nodes, const struct value *value)
{
	for_each_use (use, value)
		if (!is_inside(nodes, use->node))
			return true;
	return false;
}

struct boundary boundary_find(const struct selection *selection)
{
	struct boundary boundary = { g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new() };
	g_autoptr(GPtrArray) nodes = selection_nodes(selection);
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	g_autoptr(Bitset) listed = bitset_new(selection->values->size);

	for (guint i = 0; i < nodes->len; i++) {
		const struct node *node = nodes->pdata[i];

		if (is_inside(selection->nodes, node->block->owner))
			continue;
		g_ptr_array_set_size(reads, 0);
		node_reads(node, reads);
		for (guint k = 0; k < reads->len; k++) {
			struct value *read = reads->pdata[k];

			if (!is_inside(selection->nodes, read->producer) &&
			    bitset_add(listed, read->id))
				g_ptr_array_add(read->kind == VALUE_PARAM ? boundary.parameters
									  : boundary.inputs,
						read);
		}
		for (uint32_t k = 0; k < node->n_out; k++)
			if (node->out[k] && is_used_outside(selection->nodes, node->out[k]))
				g_ptr_array_add(boundary.outputs, node->out[k]);
	}
	return boundary;
}

void boundary_clear(struct boundary *boundary)
{
	g_ptr_array_unref(boundary->inputs);
	g_ptr_array_unref(boundary->parameters);
	g_ptr_array_unref(boundary->outputs);
}
