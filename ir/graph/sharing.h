/* What aliases.c keeps, and the walk that tells it which values share memory. */
#pragma once

#include "ir/graph/bitset.h"
#include "ir/graph/regions.h"

struct aliases {
	struct region_table table;
	uint32_t n_values;
	region_t *of_value;     /* by id */
	GHashTable *attributes; /* path -> the region that has the attribute as its only member */
	GHashTable *assigned;
	struct bitset *never_run;
	GPtrArray *writers;

	GArray **written_parts; /* by region, worked out on demand */
	region_t *visitor;      /* by region: the one whose parts were last sought through it */
};

/* Gives each value its region, and lists the writers and the nodes that never run. */
void sharing_find(struct aliases *aliases, const struct graph *graph);
/* Whether it is declared a list, a tuple or a dict, or an optional one. */
bool value_is_container(const struct value *value);
