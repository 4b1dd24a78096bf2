#include "passes/partition/dependencies.h"

#include "ir/graph/neighbours.h"

/* Who has touched a piece of state since it was last written. */
struct access {
	uint32_t writer; /* counted from 1 */
	GSList *readers;
};

/* State that lies in no tensor. */
enum {
	RANDOM_NUMBERS,
	OUTSIDE_WORLD,
	MODES, /* such as autocast, on which every op depends */
	HIDDEN_STATES
};

struct finder {
	const struct aliases *aliases;
	GArray *sources;
	uint32_t *vertex_of; /* by node id */
	uint32_t vertex;     /* in hand */
	struct access *regions, hidden[HIDDEN_STATES];
};

static void depend_on(struct finder *finder, uint32_t source)
{
	if (source < finder->vertex)
		g_array_append_val(finder->sources, source);
}

static void note_read(struct finder *finder, struct access *access)
{
	depend_on(finder, access->writer - 1);
	access->readers = g_slist_prepend(access->readers, GUINT_TO_POINTER(finder->vertex));
}

static void note_write(struct finder *finder, struct access *access)
{
	depend_on(finder, access->writer - 1);
	for (const GSList *reader = access->readers; reader; reader = reader->next)
		depend_on(finder, GPOINTER_TO_UINT(reader->data));
	g_clear_slist(&access->readers, NULL);
	access->writer = finder->vertex + 1;
}

static void read_region(struct finder *finder, region_t region)
{
	struct regions parts = region_written_parts(finder->aliases, region);

	for (uint32_t i = 0; i < parts.count; i++)
		note_read(finder, &finder->regions[parts.at[i]]);
}

static void write_region(region_t region, enum write write, void *data)
{
	struct finder *finder = data;

	note_write(finder, &finder->regions[region]);
}

/* Of a kept module and of an unknown effect, we cannot tell what they change. */
static bool may_change_anything(const struct node *node)
{
	static const char *const only_write_text[] = { "prim::Print", "aten::_print", "aten::warn",
						       NULL };

	if (node->op == OP_PRIM_EFFECT)
		return !g_strv_contains(only_write_text, node->type->name);
	return node->op == OP_CALL ? node_has_effects(node)
				   : node->op == OP_UNKNOWN && node_is_observable(node);
}

static void note_accesses(struct finder *finder, const struct node *node)
{
	const struct block *block;

	if (aliases_never_runs(finder->aliases, node))
		return;
	for (uint32_t i = 0; i < node->n_in; i++)
		read_region(finder, aliases_region(finder->aliases, node->in[i]));
	read_region(finder, aliases_attribute(finder->aliases, node));
	aliases_for_writes(finder->aliases, node, write_region, finder);
	if (may_change_anything(node))
		note_write(finder, &finder->hidden[MODES]);
	else if (node->op == OP_PRIM_EFFECT || node->op == OP_PRIM_RAISE)
		note_write(finder, &finder->hidden[OUTSIDE_WORLD]);
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		for_each_node (nested, block)
			note_accesses(finder, nested);
}

static void follow_effects(struct finder *finder, const struct node *node)
{
	note_accesses(finder, node);
	if (node_is_random(node))
		note_write(finder, &finder->hidden[RANDOM_NUMBERS]);
	if (node->op != OP_PRIM_CONSTANT)
		note_read(finder, &finder->hidden[MODES]);
}

static void follow_data(struct finder *finder, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (values[i] && values[i]->producer)
			depend_on(finder, finder->vertex_of[values[i]->producer->id]);
}

/* Each follows the one before it, and whoever reads any of them waits for the last. */
static void tie_cycles(const struct dependencies *found, uint32_t *vertex_of)
{
	for (uint32_t vertex = found->count; vertex-- > 1;)
		if (found->nodes[vertex]->in_cycle && found->nodes[vertex - 1]->in_cycle)
			vertex_of[found->nodes[vertex - 1]->id] =
				vertex_of[found->nodes[vertex]->id];
}

static bool list_nodes(const struct graph *graph, struct dependencies *found, uint32_t *vertex_of)
{
	bool has_cycle = false;

	found->nodes = g_new(struct node *, graph->nodes->len + 1);
	for_each_node (node, graph->main) {
		prefetch_after(graph, node);
		has_cycle |= node->in_cycle;
		vertex_of[node->id] = found->count;
		found->nodes[found->count++] = node;
	}
	return has_cycle;
}

struct dependencies dependencies_find(const struct graph *graph, const struct aliases *aliases)
{
	uint32_t n_regions = aliases ? aliases_region_count(aliases) : 0;
	g_autofree uint32_t *vertex_of = g_new(uint32_t, graph->nodes->len + 1);
	g_autofree struct access *regions = g_new0(struct access, n_regions + 1);
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	struct finder finder = { aliases, g_array_new(true, false, sizeof(uint32_t)), vertex_of,
				 .regions = regions };
	struct dependencies found = { 0 };

	memset(vertex_of, 0xff, graph->nodes->len * sizeof(*vertex_of));
	if (list_nodes(graph, &found, vertex_of))
		tie_cycles(&found, vertex_of);
	found.starts = g_new0(uint32_t, found.count + 1);
	for (; finder.vertex < found.count; finder.vertex++) {
		const struct node *node = found.nodes[finder.vertex];

		prefetch_after(graph, node);
		if (node->has_blocks) {
			g_ptr_array_set_size(reads, 0);
			node_reads(node, reads);
			follow_data(&finder, (struct value *const *)reads->pdata, reads->len);
		} else {
			follow_data(&finder, node->in, node->n_in);
		}
		if (node->in_cycle && node->prev && node->prev->in_cycle)
			depend_on(&finder, finder.vertex - 1);
		if (aliases)
			follow_effects(&finder, node);
		found.starts[finder.vertex + 1] = finder.sources->len;
	}
	for (uint32_t i = 0; i < n_regions; i++)
		g_slist_free(regions[i].readers);
	g_slist_free(finder.hidden[MODES].readers);
	found.sources = (uint32_t *)g_array_free(finder.sources, false);
	return found;
}

void dependencies_clear(struct dependencies *dependencies)
{
	g_free(dependencies->nodes);
	g_free(dependencies->starts);
	g_free(dependencies->sources);
}
