/* The small integer tensors that a sweep has passed, by their contents as formulas. */
#pragma once

#include "ir/graph/bounds.h"
#include "passes/pass.h"

/* Whether it is a tensor of integers or bools of which every element is a number or a formula. */
bool fact_holds_sizes(const struct fact *fact);
/* Of a short int64 vector, and some may be unknown; an unknown list for anything else. */
struct dims vector_entries(const struct fact *fact, dim_t room[MAX_RANK]);

/* Free it with g_hash_table_unref. */
GHashTable *size_table_new(void);
/* The fact must come from rw_fact. It takes the place of a value with the same contents. */
void size_table_add(GHashTable *table, const struct fact *fact, struct value *value);
/* One with these contents that the node in hand can read; otherwise NULL. */
struct value *size_table_find(const struct rewriter *rw, GHashTable *table,
			      const struct fact *fact);
