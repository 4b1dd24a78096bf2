/*
 * Which value of an earlier state of the graph each value stands for. Names do not tell, since an
 * edit may give one to another value; the journal does.
 */
#pragma once

#include "ir/graph/bitset.h"
#include "passes/history.h"

struct named_value {
	const struct value *value;
	const char *name;
};

typedef struct lineage {
	struct bitset *existed; /* the values that were live, and still mean the same */
	struct bitset *stored;  /* those of them that were constants or inputs of the model */
	GHashTable *heirs;      /* a newer value -> the one whose name and users it has taken */
	GArray *old_outputs;    /* struct named_value */
	GPtrArray *outputs;     /* for each output now: the earlier one in its place, or NULL */
	GHashTable *old_data;   /* a constant whose data has been changed -> its first tensor */
} Lineage;

/* From that position of the journal to the present one. */
struct lineage *lineage_trace(const struct history *history, size_t since);
void lineage_free(struct lineage *lineage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lineage, lineage_free)

/* NULL if there was none. */
const struct value *lineage_origin(const struct lineage *lineage, const struct value *value);
