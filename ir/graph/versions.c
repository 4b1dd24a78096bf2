#include "ir/graph/versions.h"

#include "ir/graph/bitset.h"
#include "ir/graph/bounds.h"

struct reading {
	const struct value *value;
	struct version_list seen;
};

struct made {
	struct version_range after, round;
	version_t attribute;
};

/* A region's version before a write, to go back to when the branch ends. */
struct undo {
	region_t region;
	version_t was;
};

struct versions {
	const struct aliases *aliases;
	enum write least;
	GArray *all; /* struct version */
	struct arena arena;
	GHashTable *readings; /* struct use -> struct reading */
	struct made *made;    /* by node id */
	version_t *since;     /* by value id */
	uint32_t n_nodes, n_values;
	version_t *current; /* by region */

	GArray *undo;
	struct bitset *existing;     /* regions of the values so far */
	GHashTable *function_writes; /* function -> struct written */
};

/* Regions in the order of their first writes. */
typedef struct written {
	struct versions *versions;
	GArray *regions;
	GHashTable *places; /* region -> 1 + its place */
} Written;

static struct written *written_new(struct versions *versions)
{
	struct written *written = g_new(struct written, 1);

	*written = (struct written){ versions, g_array_new(false, false, sizeof(region_t)),
				     g_hash_table_new(NULL, NULL) };
	return written;
}

static void written_free(struct written *written)
{
	g_array_unref(written->regions);
	g_hash_table_unref(written->places);
	g_free(written);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Written, written_free)

static guint written_add(struct written *written, region_t region)
{
	guint place =
		GPOINTER_TO_UINT(g_hash_table_lookup(written->places, GUINT_TO_POINTER(region)));

	if (place)
		return place - 1;
	g_array_append_val(written->regions, region);
	g_hash_table_insert(written->places, GUINT_TO_POINTER(region),
			    GUINT_TO_POINTER(written->regions->len));
	return written->regions->len - 1;
}

static region_t written_at(const struct written *written, guint place)
{
	return g_array_index(written->regions, region_t, place);
}

static void note_write(region_t region, enum write write, void *data)
{
	struct written *written = data;

	if (write >= written->versions->least)
		written_add(written, region);
}

static void collect_node(struct written *written, const struct node *node, int depth);

static void collect_block(struct written *written, const struct block *block, int depth)
{
	for_each_node (node, block)
		collect_node(written, node, depth + 1);
}

static const struct written *writes_of_function(struct versions *versions,
						const struct function *function, int depth)
{
	struct written *written = g_hash_table_lookup(versions->function_writes, function);

	if (written)
		return written;
	written = written_new(versions);
	g_hash_table_insert(versions->function_writes, (gpointer)function, written);
	if (depth < MAX_NESTING)
		collect_block(written, function->body, depth);
	return written;
}

/* Of what a function writes, the caller sees what it passes and what outlasts the run. */
static void collect_call(struct written *written, const struct node *call, int depth)
{
	const struct aliases *aliases = written->versions->aliases;
	const struct written *inner =
		writes_of_function(written->versions, call->type->function, depth);

	for (uint32_t i = 0; i < call->n_in; i++) {
		struct regions parts =
			region_written_parts(aliases, aliases_region(aliases, call->in[i]));

		for (uint32_t k = 0; k < parts.count; k++)
			if (g_hash_table_contains(inner->places, GUINT_TO_POINTER(parts.at[k])))
				written_add(written, parts.at[k]);
	}
	for (guint i = 0; i < inner->regions->len; i++)
		if (region_is_outside(aliases, written_at(inner, i)))
			written_add(written, written_at(inner, i));
}

static void collect_node(struct written *written, const struct node *node, int depth)
{
	const struct block *block;

	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		collect_block(written, block, depth);
	if (node->op == OP_CALL && !aliases_never_runs(written->versions->aliases, node))
		collect_call(written, node, depth);
	else
		aliases_for_writes(written->versions->aliases, node, note_write, written);
}

static void add_version(struct versions *versions, struct version version)
{
	struct undo undo = { version.region, versions->current[version.region] };

	if (!version.write)
		version.write = region_write(versions->aliases, version.region);
	g_array_append_val(versions->undo, undo);
	versions->current[version.region] = versions->all->len;
	g_array_append_val(versions->all, version);
}

static struct regions parts_of(const struct versions *versions, const struct value *value)
{
	return region_written_parts(versions->aliases, aliases_region(versions->aliases, value));
}

static void note_existing(struct versions *versions, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct regions parts = parts_of(versions, values[i]);

		for (uint32_t k = 0; k < parts.count; k++)
			bitset_add(versions->existing, parts.at[k]);
	}
}

static void define(struct versions *versions, struct value *const *values, uint32_t count)
{
	note_existing(versions, values, count);
	for (uint32_t i = 0; i < count; i++)
		if (values[i])
			versions->since[values[i]->id] = versions->all->len;
}

static bool may_be_written(const struct versions *versions, struct regions parts)
{
	for (uint32_t i = 0; i < parts.count; i++)
		if (region_write(versions->aliases, parts.at[i]) >= versions->least)
			return true;
	return false;
}

static void read_inputs(struct versions *versions, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_in; i++) {
		struct regions parts = parts_of(versions, node->in[i]);

		if (!may_be_written(versions, parts))
			continue;
		struct reading *reading = arena_new(&versions->arena, struct reading, 1);
		version_t *seen = arena_new(&versions->arena, version_t, parts.count);

		*reading = (struct reading){ node->in[i], { 0, seen } };
		for (uint32_t k = 0; k < parts.count; k++)
			if (versions->current[parts.at[k]])
				seen[reading->seen.count++] = versions->current[parts.at[k]];
		g_hash_table_insert(versions->readings, &node->uses[i], reading);
	}
}

static void walk_node(struct versions *versions, const struct node *node);

static void walk_block(struct versions *versions, const struct block *block)
{
	define(versions, block->inputs, block->n_inputs);
	for_each_node (node, block)
		walk_node(versions, node);
	read_inputs(versions, &block->ret);
}

/* Takes back the writes since `mark`, and notes in `ends` what each region had come to. */
static void undo_writes(struct versions *versions, guint mark, struct written *written,
			GArray *ends, int side)
{
	for (guint i = mark; written && i < versions->undo->len; i++) {
		const struct undo *undo = &g_array_index(versions->undo, struct undo, i);
		guint place = written_add(written, undo->region);

		if (2 * place == ends->len)
			g_array_append_vals(ends, (version_t[]){ undo->was, undo->was }, 2);
		g_array_index(ends, version_t, 2 * place + side) = versions->current[undo->region];
	}
	for (guint i = versions->undo->len; i-- > mark;) {
		const struct undo *undo = &g_array_index(versions->undo, struct undo, i);

		versions->current[undo->region] = undo->was;
	}
	g_array_set_size(versions->undo, mark);
}

static void walk_branches(struct versions *versions, const struct node *node,
			  const struct block *const branches[2])
{
	g_autoptr(Written) written = written_new(versions);
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(version_t));
	guint mark = versions->undo->len;

	for (int side = 0; side < 2; side++) {
		walk_block(versions, branches[side]);
		undo_writes(versions, mark, written, ends, side);
	}
	versions->made[node->id].after.first = versions->all->len;
	for (guint i = 0; i < written->regions->len; i++) {
		const version_t *end = &g_array_index(ends, version_t, 2 * i);

		add_version(versions, (struct version){ VERSION_BRANCH,
							WRITE_NONE,
							written_at(written, i),
							node,
							{ end[0], end[1] } });
	}
}

/* Whatever a round makes anew starts afresh in the next one. */
static void walk_rounds(struct versions *versions, const struct node *node)
{
	g_autoptr(Written) written = written_new(versions);
	struct made *made = &versions->made[node->id];
	const struct block *block;

	collect_node(written, node, 0);
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		note_existing(versions, block->inputs, block->n_inputs);
	made->round.first = versions->all->len;
	for (guint i = 0; i < written->regions->len; i++) {
		region_t region = written_at(written, i);

		if (bitset_has(versions->existing, region) ||
		    region_is_outside(versions->aliases, region))
			add_version(versions, (struct version){ VERSION_ROUND,
								WRITE_NONE,
								region,
								node,
								{ versions->current[region] } });
	}
	made->round.end = versions->all->len;
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		walk_block(versions, block);
	made->after.first = versions->all->len;
	for (version_t v = made->round.first; v < made->round.end; v++) {
		struct version *round = &g_array_index(versions->all, struct version, v);

		round->from[1] = versions->current[round->region];
		struct version after = *round;

		after.kind = VERSION_LOOP;
		add_version(versions, after);
	}
}

struct writer {
	struct versions *versions;
	const struct node *node;
};

static void add_write(region_t region, enum write write, void *data)
{
	const struct writer *writer = data;
	struct versions *versions = writer->versions;

	if (write >= versions->least)
		add_version(versions, (struct version){ VERSION_WRITE,
							write,
							region,
							writer->node,
							{ versions->current[region] } });
}

static void walk_call(struct writer *writer)
{
	g_autoptr(Written) written = written_new(writer->versions);

	collect_node(written, writer->node, 0);
	for (guint i = 0; i < written->regions->len; i++)
		add_write(written_at(written, i),
			  region_write(writer->versions->aliases, written_at(written, i)), writer);
}

static void walk_node(struct versions *versions, const struct node *node)
{
	struct made *made = &versions->made[node->id];
	struct writer writer = { versions, node };
	const struct block *branches[2] = { 0 };

	read_inputs(versions, node);
	made->attribute = versions->current[aliases_attribute(versions->aliases, node)];
	made->after.first = versions->all->len;
	if (node->op == OP_PRIM_IF && node_branches(node, branches)) {
		walk_branches(versions, node, branches);
	} else if (node->op == OP_PRIM_CALL && node_block(node, 0)) {
		walk_block(versions, node_block(node, 0));
		made->after.first = versions->all->len;
	} else if (node->has_blocks) {
		walk_rounds(versions, node);
	} else if (node->op == OP_CALL) {
		walk_call(&writer);
	} else {
		aliases_for_writes(versions->aliases, node, add_write, &writer);
	}
	made->after.end = versions->all->len;
	define(versions, node->out, node->n_out);
}

struct versions *versions_new(const struct graph *graph, const struct aliases *aliases,
			      enum write least)
{
	struct versions *versions = g_new0(struct versions, 1);

	versions->aliases = aliases;
	versions->least = least;
	versions->all = g_array_set_size(g_array_new(false, true, sizeof(struct version)), 1);
	versions->readings = g_hash_table_new(NULL, NULL);
	versions->n_nodes = graph->nodes->len;
	versions->n_values = graph->values->len;
	versions->made = g_new0(struct made, versions->n_nodes);
	versions->since = g_new0(version_t, versions->n_values);
	versions->current = g_new0(version_t, aliases_region_count(aliases));
	versions->undo = g_array_new(false, false, sizeof(struct undo));
	versions->existing = bitset_new(aliases_region_count(aliases));
	versions->function_writes =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)written_free);
	for (guint i = 0; i < graph->functions->len; i++) {
		const struct function *function = graph->functions->pdata[i];

		if (!function->removed)
			walk_block(versions, function->body);
		undo_writes(versions, 0, NULL, NULL, 0);
	}
	walk_block(versions, graph->main);
	return versions;
}

void versions_free(struct versions *versions)
{
	if (!versions)
		return;
	g_array_unref(versions->all);
	arena_clear(&versions->arena);
	g_hash_table_unref(versions->readings);
	g_free(versions->made);
	g_free(versions->since);
	g_free(versions->current);
	g_array_unref(versions->undo);
	g_free(versions->existing);
	g_hash_table_unref(versions->function_writes);
	g_free(versions);
}

version_t versions_count(const struct versions *versions)
{
	return versions->all->len;
}

const struct version *versions_get(const struct versions *versions, version_t version)
{
	return &g_array_index(versions->all, struct version, version);
}

bool versions_read(const struct versions *versions, const struct node *node, uint32_t input,
		   struct version_list *seen)
{
	*seen = (struct version_list){ 0 };
	if (!may_be_written(versions, parts_of(versions, node->in[input])))
		return true;
	const struct reading *reading = g_hash_table_lookup(versions->readings, &node->uses[input]);

	if (!reading || reading->value != node->in[input])
		return false;
	*seen = reading->seen;
	return true;
}

static struct made made_by(const struct versions *versions, const struct node *node)
{
	return node->id < versions->n_nodes ? versions->made[node->id] : (struct made){ 0 };
}

version_t versions_of_attribute(const struct versions *versions, const struct node *node)
{
	return made_by(versions, node).attribute;
}

struct version_range versions_after(const struct versions *versions, const struct node *node)
{
	return made_by(versions, node).after;
}

struct version_range versions_of_round(const struct versions *versions, const struct node *loop)
{
	return made_by(versions, loop).round;
}

version_t versions_since(const struct versions *versions, const struct value *value)
{
	return MAX(value->id < versions->n_values ? versions->since[value->id] : 0, 1);
}

version_t versions_last(const struct versions *versions, region_t region)
{
	return versions->current[region];
}
