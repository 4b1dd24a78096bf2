#include "ir/formats/name_table.h"

#include "ir/graph/hash.h"

static void allocate_slots(struct name_table *table, size_t names)
{
	size_t size = (size_t)1 << g_bit_storage(names + names / 2 + 8);

	table->slots = g_new0(struct name_slot, size);
	table->mask = size - 1;
	advise_huge_pages(table->slots, size * sizeof(struct name_slot));
}

struct name_table *name_table_new(const struct graph *graph, size_t expected)
{
	struct name_table *table = g_new0(struct name_table, 1);

	table->graph = graph;
	allocate_slots(table, expected);
	return table;
}

void name_table_free(struct name_table *table)
{
	g_free(table->slots);
	g_free(table);
}

uint32_t name_hash(const char *name)
{
	size_t size = strlen(name);
	uint64_t hash = size, word = 0;

	for (size_t at = 0; at + sizeof(word) < size; at += sizeof(word)) {
		memcpy(&word, name + at, sizeof(word));
		hash = hash_mix(hash, word);
	}
	if (size >= sizeof(word))
		memcpy(&word, name + size - sizeof(word), sizeof(word));
	else
		memcpy(&word, name, size);
	return hash_mix(hash_mix(hash, word), 0) >> 32;
}

static bool holds(const struct name_table *table, struct name_slot slot, const char *name,
		  uint32_t hash)
{
	return slot.id && slot.hash == hash &&
	       !strcmp(graph_value(table->graph, slot.id - 1)->name, name);
}

/* The slot that holds the name, or else the empty one where it belongs. */
static struct name_slot *probe(const struct name_table *table, const char *name, uint32_t hash)
{
	size_t at = hash & table->mask;

	while (table->slots[at].id && !holds(table, table->slots[at], name, hash))
		at = (at + 1) & table->mask;
	return &table->slots[at];
}

struct value *name_table_find(struct name_table *table, const char *name, uint32_t hash)
{
	struct name_slot *recent = &table->recent[hash % RECENT_NAMES];

	if (!holds(table, *recent, name, hash))
		*recent = *probe(table, name, hash);
	return recent->id ? graph_value(table->graph, recent->id - 1) : NULL;
}

static void grow(struct name_table *table)
{
	g_autofree struct name_slot *old = table->slots;
	size_t old_size = table->mask + 1;

	allocate_slots(table, 2 * table->count);
	for (size_t i = 0; i < old_size; i++)
		if (old[i].id)
			*probe(table, graph_value(table->graph, old[i].id - 1)->name, old[i].hash) =
				old[i];
}

void name_table_put(struct name_table *table, const struct value *value, uint32_t hash)
{
	struct name_slot *slot = probe(table, value->name, hash);

	table->count += !slot->id;
	*slot = table->recent[hash % RECENT_NAMES] = (struct name_slot){ hash, value->id + 1 };
	if (table->count > table->mask - table->mask / 4)
		grow(table);
}
