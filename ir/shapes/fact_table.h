/* Keeps one copy of each fact. */
#pragma once

#include "ir/graph/arena.h"
#include "ir/graph/hash.h"
#include "ir/shapes/fact.h"

struct interned_fact {
	struct fact fact;
	uint32_t hash;
	uint16_t n_parts; /* facts within it, at any depth */
	uint8_t depth;
	/* Some size is DIM_UNKNOWN or may be negative, so it cannot be a value's fact as it is. */
	bool has_doubtful_size;
};

/* A table that is all zero is empty and ready. */
struct fact_table {
	struct arena arena;
	const struct interned_fact **slots;
	uint32_t capacity, count;
	size_t n_members; /* in the lists of all its sequences */
	int64_t work;     /* of all interning so far, as budget.h counts it */
};

/* Drops what is past the limits, and keeps DIM_UNKNOWN as it is. */
const struct fact *fact_table_intern(struct fact_table *table, const struct fact *fact);
void fact_table_clear(struct fact_table *table);

static inline bool has_doubtful_size(const struct fact *interned)
{
	return interned != &fact_unknown &&
	       ((const struct interned_fact *)interned)->has_doubtful_size;
}

static inline int max_contents(enum dtype dtype)
{
	if (dtype_is_float(dtype))
		return MAX_FLOAT_CONTENTS;
	return dtype == DTYPE_BOOL || dtype_is_integer(dtype) ? MAX_INT_CONTENTS : -1;
}
