/* A set of node ids or value ids. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct bitset {
	uint32_t size;
	uint64_t words[];
} Bitset;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bitset, g_free)

static inline size_t bitset_words(const struct bitset *set)
{
	return set->size / 64 + 1;
}

/* Room for the ids below `size`; free it with g_free. */
static inline struct bitset *bitset_new(uint32_t size)
{
	struct bitset *set = g_malloc0(sizeof(*set) + (size / 64 + 1) * sizeof(uint64_t));

	set->size = size;
	return set;
}

static inline bool bitset_has(const struct bitset *set, uint32_t id)
{
	return id < set->size && (set->words[id / 64] >> (id % 64) & 1);
}

/* True when the id is new to the set. */
static inline bool bitset_add(struct bitset *set, uint32_t id)
{
	bool is_new = !bitset_has(set, id);

	set->words[id / 64] |= (uint64_t)1 << (id % 64);
	return is_new;
}

static inline void bitset_remove(struct bitset *set, uint32_t id)
{
	set->words[id / 64] &= ~((uint64_t)1 << (id % 64));
}

/* The two sets have the same size. */
static inline void bitset_unite(struct bitset *set, const struct bitset *other)
{
	for (size_t i = 0; i < bitset_words(set); i++)
		set->words[i] |= other->words[i];
}

static inline void bitset_intersect(struct bitset *set, const struct bitset *other)
{
	for (size_t i = 0; i < bitset_words(set); i++)
		set->words[i] &= other->words[i];
}

static inline uint32_t bitset_count(const struct bitset *set)
{
	uint32_t count = 0;

	for (size_t i = 0; i < bitset_words(set); i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

/* The first id at or after `from`, or the set's size. */
static inline uint32_t bitset_next(const struct bitset *set, uint32_t from)
{
	while (from < set->size) {
		uint64_t rest = set->words[from / 64] >> (from % 64);

		if (rest)
			return from + __builtin_ctzll(rest);
		from = (from / 64 + 1) * 64;
	}
	return set->size;
}

#define for_each_bit(id, set)                                                                      \
	for (uint32_t id = bitset_next(set, 0); id < (set)->size; id = bitset_next(set, id + 1))
