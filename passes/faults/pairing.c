#include "passes/faults/pairing.h"

#include "ir/engines/run.h"
#include "ir/graph/aliases.h"
#include "ir/graph/journal.h"
#include "passes/difference.h"
#include "passes/flow.h"

enum {
	MAX_NAMED = 3
};

void pairing_free(struct pairing *pairing)
{
	lineage_free(pairing->lineage);
	g_array_unref(pairing->outputs);
	g_ptr_array_unref(pairing->remarks);
	g_free(pairing->chance_now);
	g_free(pairing->chance_earlier);
	g_free(pairing->unsteady);
	g_free(pairing);
}

/* What matters of one state. */
typedef struct survey {
	GPtrArray *random;                /* nodes, in order */
	struct bitset *chance;            /* what depends on them */
	struct bitset *outputs, *written; /* values */
	enum dtype precision;
} Survey;

static void survey_clear(struct survey *survey)
{
	g_ptr_array_unref(survey->random);
	g_free(survey->chance);
	g_free(survey->outputs);
	g_free(survey->written);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static void note_write(region_t region, enum write write, void *regions)
{
	bitset_add(regions, region);
}

static void mark_written(const struct block *block, const struct aliases *aliases,
			 struct bitset *regions, struct bitset *written)
{
	for (const struct node *node = block->last; node; node = node->prev) {
		for (uint32_t i = 0; i < node->n_out; i++) {
			const struct value *value = node->out[i];
			struct regions parts = region_written_parts(
				aliases, value ? aliases_region(aliases, value) : NO_REGION);

			for (uint32_t k = 0; value && k < parts.count; k++)
				if (bitset_has(regions, parts.at[k]))
					bitset_add(written, value->id);
		}
		aliases_for_writes(aliases, node, note_write, regions);
		for (uint32_t i = 0; node_block(node, i); i++)
			mark_written(node_block(node, i), aliases, regions, written);
	}
}

/* The results that a later node may write into. */
static struct bitset *find_written(const struct graph *graph, const struct aliases *aliases)
{
	struct bitset *written = bitset_new(graph->values->len);
	g_autoptr(Bitset) regions = aliases ? bitset_new(aliases_region_count(aliases) + 1) : NULL;

	if (aliases)
		mark_written(graph->main, aliases, regions, written);
	return written;
}

static struct survey survey_of(const struct graph *graph, struct shapes *shapes)
{
	guint count = graph->values->len;
	struct survey survey = { g_ptr_array_new(), NULL, bitset_new(count),
				 find_written(graph, shapes_aliases(shapes)) };
	g_autoptr(Bitset) drawn = bitset_new(count);

	for_each_graph_node (node, graph) {
		bool draws = !node->has_blocks && node_is_random(node);

		if (draws)
			g_ptr_array_add(survey.random, node);
		for (uint32_t i = 0; i < node->n_out; i++) {
			const struct value *value = node->out[i];
			enum dtype dtype =
				value ? shapes_fact(shapes, value)->dtype : DTYPE_UNKNOWN;

			if (value && draws)
				bitset_add(drawn, value->id);
			if (dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16)
				survey.precision = dtype_coarser(dtype, survey.precision);
		}
	}
	for (uint32_t i = 0; i < graph->main->ret.n_in; i++)
		bitset_add(survey.outputs, graph->main->ret.in[i]->id);
	survey.chance =
		survey.random->len ? flow_descendants(graph, drawn) : g_steal_pointer(&drawn);
	return survey;
}

/* A run seeds its random nodes by their ids or their order, so the same nodes draw the same. */
static bool draw_alike(const GPtrArray *a, const GPtrArray *b)
{
	return a->len == b->len &&
	       (!a->len || !memcmp(a->pdata, b->pdata, a->len * sizeof(gpointer)));
}

static bool is_by_chance(const struct pairing *pairing, struct value_pair pair)
{
	return pairing->chance_now && (bitset_has(pairing->chance_now, pair.now->id) ||
				       bitset_has(pairing->chance_earlier, pair.earlier->id));
}

enum remark {
	REMARK_RENAMED,
	REMARK_ADDED,
	REMARK_DROPPED,
	REMARK_UNPAIRED,
	REMARK_RANDOM,
	REMARK_COUNT
};

static void add_remark(struct pairing *pairing, enum remark kind, const GPtrArray *names)
{
	static const char *const texts[] = {
		"renamed outputs",
		"new outputs, held against the values that they were",
		"dropped outputs, not compared",
		"outputs that nothing earlier stands for, not compared",
		"outputs of random ops that have been added or removed, not compared",
	};

	if (!names->len)
		return;
	GString *text = g_string_new(texts[kind]);

	for (guint i = 0; i < MIN(names->len, MAX_NAMED); i++)
		g_string_append_printf(text, "%s %s", i ? "," : ":", (char *)names->pdata[i]);
	if (names->len > MAX_NAMED)
		g_string_append_printf(text, " and %u more", names->len - MAX_NAMED);
	g_ptr_array_add(pairing->remarks, g_string_free(text, false));
}

static void pair_outputs(struct pairing *pairing, const struct graph *graph)
{
	const struct lineage *lineage = pairing->lineage;
	const struct node *ret = &graph->main->ret;
	g_autoptr(GHashTable) old_names = g_hash_table_new(NULL, NULL);
	g_autoptr(Bitset) kept = bitset_new(graph->values->len);
	GPtrArray *names[REMARK_COUNT];

	for (int i = 0; i < REMARK_COUNT; i++)
		names[i] = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < lineage->old_outputs->len; i++) {
		struct named_value old = g_array_index(lineage->old_outputs, struct named_value, i);

		g_hash_table_insert(old_names, (void *)old.value, (char *)old.name);
	}
	for (uint32_t i = 0; i < ret->n_in; i++) {
		struct value_pair pair = { ret->in[i], lineage->outputs->pdata[i] };
		const char *name = pair.now->name;

		if (!pair.earlier && !bitset_has(pairing->unsteady, pair.now->id))
			pair.earlier = lineage_origin(lineage, pair.now);
		if (pair.earlier)
			bitset_add(kept, pair.earlier->id);
		if (!pair.earlier || is_by_chance(pairing, pair)) {
			g_ptr_array_add(names[pair.earlier ? REMARK_RANDOM : REMARK_UNPAIRED],
					g_strdup(name));
			continue;
		}
		const char *old_name = g_hash_table_lookup(old_names, pair.earlier);

		if (!old_name)
			g_ptr_array_add(names[REMARK_ADDED], g_strdup(name));
		else if (strcmp(old_name, name) != 0)
			g_ptr_array_add(names[REMARK_RENAMED],
					g_strdup_printf("%s was %s", name, old_name));
		g_array_append_val(pairing->outputs, pair);
	}
	for (guint i = 0; i < lineage->old_outputs->len; i++) {
		struct named_value old = g_array_index(lineage->old_outputs, struct named_value, i);

		if (!bitset_has(kept, old.value->id))
			g_ptr_array_add(names[REMARK_DROPPED], g_strdup(old.name));
	}
	for (int i = 0; i < REMARK_COUNT; i++) {
		add_remark(pairing, i, names[i]);
		g_ptr_array_unref(names[i]);
	}
}

struct pairing *pairing_new(const struct history *history, struct shapes *shapes, size_t since)
{
	struct graph *graph = history->graph;
	struct pairing *pairing = g_new0(struct pairing, 1);
	size_t position = journal_position(graph);

	journal_seek(graph, since);
	g_auto(Survey) earlier = survey_of(graph, shapes);

	journal_seek(graph, position);
	pairing->lineage = lineage_trace(history, since);
	g_auto(Survey) now = survey_of(graph, shapes);

	pairing->outputs = g_array_new(false, false, sizeof(struct value_pair));
	pairing->remarks = g_ptr_array_new_with_free_func(g_free);
	pairing->precision = dtype_coarser(now.precision, earlier.precision);
	if (!draw_alike(now.random, earlier.random)) {
		pairing->chance_now = g_steal_pointer(&now.chance);
		pairing->chance_earlier = g_steal_pointer(&earlier.chance);
	}
	/* A run shows an output as it leaves it, and any other value as it is made. */
	pairing->unsteady = bitset_new(graph->values->len);
	for (guint id = 0; id < graph->values->len; id++) {
		bool is_output = bitset_has(now.outputs, id);

		if (is_output != bitset_has(earlier.outputs, id) &&
		    bitset_has(is_output ? now.written : earlier.written, id))
			bitset_add(pairing->unsteady, id);
	}
	pair_outputs(pairing, graph);
	return pairing;
}

struct listing {
	const struct pairing *pairing;
	const struct bitset *within;
	GArray *pairs;
};

static void list_value(struct listing *listing, const struct value *value)
{
	const struct pairing *pairing = listing->pairing;
	struct value_pair pair = { value, value ? lineage_origin(pairing->lineage, value) : NULL };

	if (pair.earlier && (!listing->within || bitset_has(listing->within, value->id)) &&
	    !is_by_chance(pairing, pair) && !bitset_has(pairing->unsteady, value->id))
		g_array_append_val(listing->pairs, pair);
}

static void list_block(struct listing *listing, const struct block *block)
{
	const struct block *nested;

	for_each_node (node, block) {
		/* A result that has been made a constant counts where it is read. */
		for (uint32_t i = 0; i < node->n_in; i++)
			if (node->in[i] && node->in[i]->kind == VALUE_PARAM &&
			    !bitset_has(listing->pairing->lineage->stored, node->in[i]->id))
				list_value(listing, node->in[i]);
		for (uint32_t i = 0; (nested = node_block(node, i)); i++)
			if (run_enters(nested))
				list_block(listing, nested);
		for (uint32_t i = 0; i < node->n_out; i++)
			if (node->out[i] &&
			    !bitset_has(listing->pairing->lineage->stored, node->out[i]->id))
				list_value(listing, node->out[i]);
	}
}

GArray *pairing_list_computed(const struct pairing *pairing, const struct graph *graph,
			      const struct bitset *within)
{
	struct listing listing = { pairing, within,
				   g_array_new(false, false, sizeof(struct value_pair)) };

	list_block(&listing, graph->main);
	return listing.pairs;
}
