/*
 * Weights go through three sieves: type and shape, the first bytes, all the bytes. One is read for
 * a sieve only if another has come as far with the same hash, so most are never read whole.
 */
#include "ir/graph/aliases.h"
#include "ir/graph/equal.h"
#include "passes/pass.h"

static const uint64_t sieve_bytes[] = { 0, 256, UINT64_MAX };

enum {
	SIEVES = G_N_ELEMENTS(sieve_bytes)
};

struct sweep {
	GHashTable *first[SIEVES]; /* hash -> the weight, or NULL once it has moved on */
	GHashTable *twins;         /* a weight of the main block -> an equal one before it */
};

static gpointer key_of(const struct value *weight, int sieve)
{
	return GSIZE_TO_POINTER(tensor_hash(weight->tensor, sieve_bytes[sieve]));
}

static struct value *find_twin(struct sweep *sweep, struct value *weight)
{
	for (int sieve = 0;; sieve++) {
		gpointer key = key_of(weight, sieve), found = NULL;
		bool taken = g_hash_table_lookup_extended(sweep->first[sieve], key, NULL, &found);
		struct value *other = found;

		if (taken && sieve + 1 < SIEVES) {
			if (other) {
				g_hash_table_insert(sweep->first[sieve + 1],
						    key_of(other, sieve + 1), other);
				g_hash_table_insert(sweep->first[sieve], key, NULL);
			}
			continue;
		}
		if (other && block_is_within(weight->block, other->block) &&
		    tensors_compare(weight->tensor, other->tensor) == SAME)
			return other;
		g_hash_table_insert(sweep->first[sieve], key, weight);
		return NULL;
	}
}

static bool takes_part(struct rewriter *rw, const struct value *value)
{
	const struct aliases *aliases = shapes_aliases(rw->shapes);

	if (aliases && aliases_is_written(aliases, value))
		return false;
	return value->kind == VALUE_PARAM && value->uses && tensor_is_readable(value->tensor) &&
	       dtype_bits(value->tensor->dtype) && value->tensor->storage != STORED_SPARSE &&
	       !value_is_block_input(value);
}

static const char *share_weight(struct rewriter *rw, struct value *weight)
{
	struct sweep *sweep = rw->state;

	if (!takes_part(rw, weight) || value_is_result(weight))
		return NULL;
	struct value *twin = weight->block->owner ? find_twin(sweep, weight)
						  : g_hash_table_lookup(sweep->twins, weight);

	if (!twin)
		return NULL;
	rw_replace(rw, weight, twin);
	return "another weight holds the same data";
}

/* The main block's weights go first, so that those of nested blocks can give way to them. */
static void *begin(struct rewriter *rw)
{
	struct sweep *sweep = g_new(struct sweep, 1);
	const struct block *block = rw->graph->main;

	for (int i = 0; i < SIEVES; i++)
		sweep->first[i] = g_hash_table_new(NULL, NULL);
	sweep->twins = g_hash_table_new(NULL, NULL);
	for (uint32_t i = 0; i < block->n_params; i++) {
		struct value *weight = block->params[i];
		struct value *twin = takes_part(rw, weight) ? find_twin(sweep, weight) : NULL;

		if (twin)
			g_hash_table_insert(sweep->twins, weight, twin);
	}
	return sweep;
}

static void end(void *state)
{
	struct sweep *sweep = state;

	for (int i = 0; i < SIEVES; i++)
		g_hash_table_unref(sweep->first[i]);
	g_hash_table_unref(sweep->twins);
	g_free(sweep);
}

const struct pass pass_eliminate_duplicate_weights = {
	.name = "eliminate-duplicate-weights",
	.summary = "keep one of several weights that hold the same data",
	.knows_paddle = true,
	.rewrite_param = share_weight,
	.begin = begin,
	.end = end,
};
