/*
 * From names to values, for a reader. On a graph of 100,000 nodes GHashTable took a quarter of the
 * whole run: it cannot be sized beforehand, and hashes a byte at a time, twice for each definition.
 */
#pragma once

#include "ir/graph/graph.h"

struct name_slot {
	uint32_t hash;
	uint32_t id; /* of the value, plus 1; 0 in an empty slot */
};

enum {
	RECENT_NAMES = 256
};

struct name_table {
	const struct graph *graph;
	struct name_slot *slots;
	size_t mask, count;
	/* Most inputs were defined a moment ago, and finding them here spares a cache miss. */
	struct name_slot recent[RECENT_NAMES];
};

struct name_table *name_table_new(const struct graph *graph, size_t expected);
void name_table_free(struct name_table *table);

uint32_t name_hash(const char *name);
/* NULL if the table has no value of that name. */
struct value *name_table_find(struct name_table *table, const char *name, uint32_t hash);
/* Replaces any value of the same name. */
void name_table_put(struct name_table *table, const struct value *value, uint32_t hash);

/* Lets the memory that a lookup will need arrive while other work is done. */
static inline void name_table_prefetch(const struct name_table *table, uint32_t hash)
{
	__builtin_prefetch(&table->slots[hash & table->mask]);
}
