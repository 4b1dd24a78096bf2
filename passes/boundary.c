#include "passes/boundary.h"

#include "ir/graph/neighbours.h"
#include "ir/graph/torch_codes.h"
#include "ir/graph/versions.h"

bool node_is_inside(const struct bitset *nodes, const struct node *node)
{
	while (node && !bitset_has(nodes, node->id))
		node = node->block->owner;
	return node;
}

static bool is_used_outside(const struct bitset *nodes, const struct value *value)
{
	for_each_use (use, value)
		if (!node_is_inside(nodes, use->node))
			return true;
	return false;
}

static void add_seen(const struct versions *versions, const struct node *reader,
		     struct bitset *seen)
{
	struct version_list list;

	for (uint32_t i = 0; i < reader->n_in; i++) {
		versions_read(versions, reader, i, &list);
		for (uint32_t k = 0; k < list.count; k++)
			bitset_add(seen, list.at[k]);
	}
}

/* The versions that something outside reads, and those that lead to them. */
static struct bitset *seen_outside(const struct selection *selection, const struct aliases *aliases,
				   const struct versions *versions)
{
	struct bitset *seen = bitset_new(versions_count(versions));
	g_autoptr(GArray) work = g_array_new(false, false, sizeof(version_t));

	for_each_graph_node (node, selection->graph)
		if (!node->has_blocks && !node_is_inside(selection->nodes, node))
			add_seen(versions, node, seen);
	add_seen(versions, &selection->graph->main->ret, seen);
	for (region_t region = 1; region < aliases_region_count(aliases); region++)
		if (region_is_outside(aliases, region))
			bitset_add(seen, versions_last(versions, region));
	for_each_bit (version, seen)
		g_array_append_val(work, version);
	for (guint head = 0; head < work->len; head++) {
		const version_t *from =
			versions_get(versions, g_array_index(work, version_t, head))->from;

		for (int i = 0; i < 2; i++)
			if (bitset_add(seen, from[i]))
				g_array_append_val(work, from[i]);
	}
	return seen;
}

/* A write in place crosses the edge too. The last one to each region stands for all. */
static void add_writes(const struct selection *selection, GPtrArray *outputs)
{
	g_autoptr(Aliases) aliases = aliases_new(selection->graph);
	g_autoptr(Versions) versions = versions_new(selection->graph, aliases, WRITE_DATA);
	g_autoptr(Bitset) seen = seen_outside(selection, aliases, versions);
	g_autoptr(Bitset) covered = bitset_new(aliases_region_count(aliases));
	guint place = outputs->len;

	for (guint i = 0; i < outputs->len; i++)
		bitset_add(covered, aliases_region(aliases, outputs->pdata[i]));
	for (version_t v = versions_count(versions); v-- > 1;) {
		const struct version *version = versions_get(versions, v);
		struct value *result = node_output(version->node, 0);

		if (version->kind == VERSION_WRITE && bitset_has(seen, v) &&
		    node_is_inside(selection->nodes, version->node) &&
		    aliases_region(aliases, result) == version->region &&
		    bitset_add(covered, version->region))
			g_ptr_array_insert(outputs, place, result);
	}
}

struct boundary boundary_find(const struct selection *selection)
{
	struct boundary boundary = { g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new() };
	g_autoptr(GPtrArray) nodes = selection_nodes(selection);
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	g_autoptr(Bitset) listed = bitset_new(selection->values->size);

	for (guint i = 0; i < nodes->len; i++) {
		const struct node *node = nodes->pdata[i];

		if (node_is_inside(selection->nodes, node->block->owner))
			continue;
		g_ptr_array_set_size(reads, 0);
		node_reads(node, reads);
		for (guint k = 0; k < reads->len; k++) {
			struct value *read = reads->pdata[k];

			if (!node_is_inside(selection->nodes, read->producer) &&
			    !value_written_literal(read) && bitset_add(listed, read->id))
				g_ptr_array_add(read->kind == VALUE_PARAM ? boundary.parameters
									  : boundary.inputs,
						read);
		}
		for (uint32_t k = 0; k < node->n_out; k++)
			if (node->out[k] && is_used_outside(selection->nodes, node->out[k]))
				g_ptr_array_add(boundary.outputs, node->out[k]);
	}
	if (graph_is_torch(selection->graph))
		add_writes(selection, boundary.outputs);
	return boundary;
}

void boundary_clear(struct boundary *boundary)
{
	g_ptr_array_unref(boundary->inputs);
	g_ptr_array_unref(boundary->parameters);
	g_ptr_array_unref(boundary->outputs);
}
