#include "ir/graph/selection.h"

struct selection *selection_new(const struct graph *graph)
{
	struct selection *selection = g_new(struct selection, 1);

	*selection = (struct selection){ graph, bitset_new(graph->nodes->len),
					 bitset_new(graph->values->len) };
	return selection;
}

struct selection *selection_of_all(const struct graph *graph)
{
	struct selection *selection = selection_new(graph);

	selection_invert(selection);
	return selection;
}

void selection_free(struct selection *selection)
{
	g_free(selection->nodes);
	g_free(selection->values);
	g_free(selection);
}

void selection_add_node(struct selection *selection, const struct node *node)
{
	bitset_add(selection->nodes, node->id);
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i])
			bitset_add(selection->values, node->out[i]->id);
}

void selection_add_value(struct selection *selection, const struct value *value)
{
	bitset_add(selection->values, value->id);
	if (value->producer)
		bitset_add(selection->nodes, value->producer->id);
}

void selection_unite(struct selection *selection, const struct selection *other)
{
	selection->is_of_values &= other->is_of_values;
	bitset_unite(selection->nodes, other->nodes);
	bitset_unite(selection->values, other->values);
}

void selection_intersect(struct selection *selection, const struct selection *other)
{
	selection->is_of_values &= other->is_of_values;
	bitset_intersect(selection->nodes, other->nodes);
	bitset_intersect(selection->values, other->values);
}

static void flip(struct bitset *set, uint32_t id)
{
	if (!bitset_add(set, id))
		bitset_remove(set, id);
}

void selection_invert(struct selection *selection)
{
	const struct graph *graph = selection->graph;

	for_each_graph_node (node, graph)
		flip(selection->nodes, node->id);
	for (uint32_t id = 0; id < graph->values->len; id++)
		if (value_is_live(graph_value(graph, id)))
			flip(selection->values, id);
}

bool selection_is_empty(const struct selection *selection)
{
	return !bitset_count(selection->nodes) && !bitset_count(selection->values);
}

GPtrArray *selection_nodes(const struct selection *selection)
{
	GPtrArray *nodes = g_ptr_array_new();

	for_each_graph_node (node, selection->graph)
		if (bitset_has(selection->nodes, node->id))
			g_ptr_array_add(nodes, node);
	return nodes;
}

GPtrArray *selection_values(const struct selection *selection)
{
	GPtrArray *values = graph_list_values(selection->graph);
	guint kept = 0;

	for (guint i = 0; i < values->len; i++)
		if (bitset_has(selection->values, ((struct value *)values->pdata[i])->id))
			values->pdata[kept++] = values->pdata[i];
	g_ptr_array_set_size(values, kept);
	return values;
}

struct bitset *selection_with_nested_nodes(const struct selection *selection)
{
	struct bitset *nodes = bitset_new(selection->graph->nodes->len);

	for_each_graph_node (node, selection->graph)
		if (bitset_has(selection->nodes, node->id) ||
		    (node->block->owner && bitset_has(nodes, node->block->owner->id)))
			bitset_add(nodes, node->id);
	return nodes;
}
