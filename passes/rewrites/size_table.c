#include "passes/rewrites/size_table.h"

bool fact_holds_sizes(const struct fact *fact)
{
	if (!fact->contents || !(dtype_is_integer(fact->dtype) || fact->dtype == DTYPE_BOOL))
		return false;
	for (int i = 0; i < fact->n_contents; i++)
		if (fact->contents[i].dim == DIM_UNKNOWN)
			return false;
	return true;
}

struct dims vector_entries(const struct fact *fact, dim_t room[MAX_RANK])
{
	if (fact->dtype != DTYPE_INT64 || fact->shape.count != 1 ||
	    (uint64_t)fact->shape.at[0] > MAX_RANK)
		return DIMS_UNKNOWN;
	for (int i = 0; i < fact->shape.at[0]; i++)
		room[i] = fact->contents ? fact->contents[i].dim : DIM_UNKNOWN;
	return dims_of(room, (int)fact->shape.at[0]);
}

static guint contents_hash(gconstpointer key)
{
	const struct fact *fact = key;
	guint hash = fact->shape.count;

	for (int i = 0; i < fact->n_contents; i++)
		hash = hash * 1000003 + g_int64_hash(&fact->contents[i].dim);
	return hash;
}

static gboolean contents_equal(gconstpointer left, gconstpointer right)
{
	const struct fact *a = left, *b = right;

	if (a->dtype != b->dtype || !dims_same(a->shape, b->shape))
		return false;
	for (int i = 0; i < a->n_contents; i++)
		if (a->contents[i].dim != b->contents[i].dim)
			return false;
	return true;
}

GHashTable *size_table_new(void)
{
	return g_hash_table_new(contents_hash, contents_equal);
}

void size_table_add(GHashTable *table, const struct fact *fact, struct value *value)
{
	g_hash_table_insert(table, (gpointer)fact, value);
}

struct value *size_table_find(const struct rewriter *rw, GHashTable *table, const struct fact *fact)
{
	struct value *value = g_hash_table_lookup(table, fact);

	return value && value_is_live(value) && node_within(rw->at, value->block) ? value : NULL;
}
