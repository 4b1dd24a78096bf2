/* Marks the regions that are written or that outlast a run, and answers questions about them. */
#include "ir/graph/aliases.h"

#include "ir/graph/sharing.h"

/* Appends the region and all within it, but for those that were visited under this mark. */
static void for_parts(const struct aliases *aliases, region_t whole, region_t mark, GArray *parts)
{
	guint head = parts->len;

	if (aliases->visitor[whole] == mark)
		return;
	aliases->visitor[whole] = mark;
	for (g_array_append_val(parts, whole); head < parts->len; head++) {
		const GArray *members =
			region_get(&aliases->table, g_array_index(parts, region_t, head))->members;

		for (guint i = 0; members && i < members->len; i++) {
			region_t part =
				region_find(&aliases->table, g_array_index(members, region_t, i));

			if (part && aliases->visitor[part] != mark) {
				aliases->visitor[part] = mark;
				g_array_append_val(parts, part);
			}
		}
	}
}

static void mark_outside(struct aliases *aliases)
{
	g_autoptr(GArray) parts = g_array_new(false, false, sizeof(region_t));

	for (region_t region = 1; region < aliases_region_count(aliases); region++)
		if (region_get(&aliases->table, region)->is_outside)
			for_parts(aliases, region_find(&aliases->table, region), UINT32_MAX, parts);
	for (guint i = 0; i < parts->len; i++)
		region_get(&aliases->table, g_array_index(parts, region_t, i))->is_outside = true;
}

static void mark_written(region_t region, enum write write, void *data)
{
	struct region *written = region_get(data, region);

	written->write = MAX(written->write, write);
}

struct aliases *aliases_new(const struct graph *graph)
{
	struct aliases *aliases = g_new0(struct aliases, 1);

	region_table_init(&aliases->table);
	aliases->n_values = graph->values->len;
	aliases->of_value = g_new0(region_t, aliases->n_values);
	aliases->attributes = g_hash_table_new(g_str_hash, g_str_equal);
	aliases->assigned = torch_assigned_paths(graph);
	aliases->never_run = bitset_new(graph->nodes->len);
	aliases->writers = g_ptr_array_new();
	if (!graph_is_torch(graph))
		return aliases;
	sharing_find(aliases, graph);
	aliases->visitor = g_new0(region_t, aliases_region_count(aliases));
	aliases->written_parts = g_new0(GArray *, aliases_region_count(aliases));
	mark_outside(aliases);
	for (guint i = 0; i < aliases->writers->len; i++)
		aliases_for_writes(aliases, aliases->writers->pdata[i], mark_written,
				   &aliases->table);
	return aliases;
}

void aliases_free(struct aliases *aliases)
{
	if (!aliases)
		return;
	for (region_t i = 0; aliases->written_parts && i < aliases_region_count(aliases); i++)
		g_clear_pointer(&aliases->written_parts[i], g_array_unref);
	g_free(aliases->written_parts);
	g_free(aliases->visitor);
	region_table_clear(&aliases->table);
	g_free(aliases->of_value);
	g_hash_table_unref(aliases->attributes);
	g_hash_table_unref(aliases->assigned);
	g_free(aliases->never_run);
	g_ptr_array_unref(aliases->writers);
	g_free(aliases);
}

GHashTable *aliases_assigned_paths(const struct aliases *aliases)
{
	return aliases->assigned;
}

uint32_t aliases_region_count(const struct aliases *aliases)
{
	return aliases->table.all->len;
}

region_t aliases_region(const struct aliases *aliases, const struct value *value)
{
	if (!value || value->id >= aliases->n_values)
		return NO_REGION;
	return region_find(&aliases->table, aliases->of_value[value->id]);
}

region_t aliases_attribute(const struct aliases *aliases, const struct node *node)
{
	if (node->op != OP_PRIM_GET_ATTR && node->op != OP_PRIM_SET_ATTR)
		return NO_REGION;
	const char *path = attr_string(node_attr(node, "path"), NULL);
	region_t holder =
		path ? GPOINTER_TO_UINT(g_hash_table_lookup(aliases->attributes, path)) : 0;

	return region_find(&aliases->table, holder);
}

enum write region_write(const struct aliases *aliases, region_t region)
{
	return region_get(&aliases->table, region)->write;
}

bool region_is_outside(const struct aliases *aliases, region_t region)
{
	return region_get(&aliases->table, region)->is_outside;
}

struct regions region_written_parts(const struct aliases *aliases, region_t region)
{
	const struct region *whole = region_get(&aliases->table, region);

	if (!whole->members)
		return (struct regions){ whole->write != WRITE_NONE, &whole->parent };
	GArray **parts = &aliases->written_parts[whole->parent];

	if (!*parts) {
		guint kept = 0;

		*parts = g_array_new(false, false, sizeof(region_t));
		for_parts(aliases, whole->parent, whole->parent, *parts);
		region_t *all = (region_t *)(*parts)->data;

		for (guint i = 0; i < (*parts)->len; i++)
			if (region_write(aliases, all[i]))
				all[kept++] = all[i];
		g_array_set_size(*parts, kept);
	}
	return (struct regions){ (*parts)->len, (const region_t *)(*parts)->data };
}

bool aliases_is_written(const struct aliases *aliases, const struct value *value)
{
	return value->id >= aliases->n_values ||
	       region_written_parts(aliases, aliases_region(aliases, value)).count;
}

enum write aliases_write(const struct aliases *aliases, const struct value *value)
{
	return value->id >= aliases->n_values
		       ? WRITE_SHAPE
		       : region_write(aliases, aliases_region(aliases, value));
}

bool aliases_never_runs(const struct aliases *aliases, const struct node *node)
{
	return bitset_has(aliases->never_run, node->id);
}

/* Lists and dicts have their own ops; any other that writes to a list writes to its tensors. */
static bool writes_members(const struct node *node, uint32_t input, enum write write)
{
	return value_is_container(node->in[input]) &&
	       (write == WRITE_DATA || input || !g_str_has_prefix(node->type->name, "aten::"));
}

void aliases_for_writes(const struct aliases *aliases, const struct node *node,
			void (*visit)(region_t region, enum write write, void *data), void *data)
{
	if (aliases_never_runs(aliases, node))
		return;
	if (node->op == OP_PRIM_SET_ATTR && aliases_attribute(aliases, node))
		visit(aliases_attribute(aliases, node), WRITE_SHAPE, data);
	for (uint32_t i = 0; i < node->n_in; i++) {
		enum write write = node_write(node, i, aliases->assigned);
		region_t region = write ? aliases_region(aliases, node->in[i]) : NO_REGION;
		const GArray *members = region_get(&aliases->table, region)->members;

		if (region)
			visit(region, write, data);
		for (guint k = 0; members && writes_members(node, i, write) && k < members->len;
		     k++)
			if (g_array_index(members, region_t, k))
				visit(region_find(&aliases->table,
						  g_array_index(members, region_t, k)),
				      write, data);
	}
}
