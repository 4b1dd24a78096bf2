/*
 * A proof by induction over runs. An analysis of its own assumes that each attribute is like its
 * stored value, and sees whether all that the method then sets it to is like that too.
 */
#include "ir/shapes/attributes.h"

#include "ir/graph/error.h"
#include "ir/shapes/changes.h"
#include "ir/shapes/join.h"

enum {
	MAX_PROOFS = 3
};

struct sighting {
	const struct fact *read; /* NULL until it is read; fact_unknown if two reads differ */
	const struct fact *all;  /* what holds for every read and every new value */
};

struct attributes {
	GHashTable *steady; /* paths */

	/* Only in the analysis that makes the proof. */
	GHashTable *sightings; /* path -> struct sighting */
	GHashTable *visited;   /* nodes */
};

void attributes_free(struct attributes *attributes)
{
	g_hash_table_unref(attributes->steady);
	g_clear_pointer(&attributes->sightings, g_hash_table_unref);
	g_clear_pointer(&attributes->visited, g_hash_table_unref);
	g_free(attributes);
}

static const char *path_of(const struct node *node)
{
	return attr_string(node_attr(node, "path"), NULL);
}

static GPtrArray *list_setters(const struct graph *graph)
{
	GPtrArray *setters = g_ptr_array_new();

	for (guint id = 0; id < graph->nodes->len; id++) {
		struct node *node = graph_node(graph, id);

		if (node->op == OP_PRIM_SET_ATTR && node->attached && path_of(node))
			g_ptr_array_add(setters, node);
	}
	return setters;
}

static bool was_cut_short(const struct shapes *shapes)
{
	if (interrupted)
		return true;
	for_each_node (node, shapes->graph->main)
		if (was_given_up(shapes, node))
			return true;
	return false;
}

/* True if all of them prove steady. Otherwise it takes out those that do not. */
static bool prove(struct graph *graph, const GPtrArray *setters, GHashTable *steady)
{
	struct shapes *trial = shapes_new(graph);
	struct attributes *proof = trial->attributes = g_new(struct attributes, 1);
	guint before = g_hash_table_size(steady);

	*proof = (struct attributes){ g_hash_table_ref(steady),
				      g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
				      g_hash_table_new(NULL, NULL) };
	trial->ignores_measurement = true;
	shapes_infer_all(trial);
	if (was_cut_short(trial))
		g_hash_table_remove_all(steady);
	for (guint i = 0; i < setters->len; i++) {
		const char *path = path_of(setters->pdata[i]);
		const struct sighting *seen = g_hash_table_lookup(proof->sightings, path);

		if (!g_hash_table_contains(proof->visited, setters->pdata[i]) ||
		    (seen && seen->read && (seen->read != seen->all || !seen->read->kind)))
			g_hash_table_remove(steady, path);
	}
	shapes_free(trial);
	return g_hash_table_size(steady) == before;
}

static void find_steady(struct shapes *shapes, GHashTable *steady)
{
	g_autoptr(GPtrArray) setters = list_setters(shapes->graph);

	for (guint i = 0; i < setters->len; i++)
		g_hash_table_add(steady, (char *)path_of(setters->pdata[i]));
	for (guint i = 0; i < setters->len; i++)
		if (!changes_end_before(shapes, setters->pdata[i]))
			g_hash_table_remove(steady, path_of(setters->pdata[i]));
	for (int i = 0; i < MAX_PROOFS && g_hash_table_size(steady); i++)
		if (prove(shapes->graph, setters, steady))
			return;
	g_hash_table_remove_all(steady);
}

bool attribute_is_steady(struct shapes *shapes, const struct node *node)
{
	const char *path = node && node->op == OP_PRIM_GET_ATTR ? path_of(node) : NULL;

	/* A pass would pay for the proof in every sweep, and a function's writes have no order. */
	if (!path || shapes->is_for_rewrites || shapes->graph->functions->len)
		return false;
	if (!shapes->attributes) {
		shapes->attributes = g_new0(struct attributes, 1);
		shapes->attributes->steady = g_hash_table_new(g_str_hash, g_str_equal);
		find_steady(shapes, shapes->attributes->steady);
	}
	return g_hash_table_contains(shapes->attributes->steady, path);
}

void attribute_note(struct infer *cx, const struct fact *fact)
{
	struct attributes *proof = cx->shapes->attributes;
	const char *path = path_of(cx->node);

	if (!proof || !proof->sightings || !path)
		return;
	g_hash_table_add(proof->visited, (void *)cx->node);
	if (cx->place.is_unreached)
		return;
	struct sighting *seen = g_hash_table_lookup(proof->sightings, path);

	if (!seen)
		g_hash_table_insert(proof->sightings, (char *)path,
				    seen = g_new0(struct sighting, 1));
	if (cx->node->op == OP_PRIM_GET_ATTR)
		seen->read = !seen->read || seen->read == fact ? fact : &fact_unknown;
	seen->all = seen->all ? fact_join(cx, seen->all, fact) : fact;
}
