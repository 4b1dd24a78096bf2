/*
 * What the ancestors of a value have demanded of sizes, and so holds wherever that value exists.
 * Premises flow along the edges, so an answer never depends on what else has been inferred.
 */
#pragma once

#include "ir/shapes/dim.h"

/* Names a set of inequalities in a table; 0 is the empty set. */
typedef uint32_t premises_t;

struct premise_table *premise_table_new(void);
void premise_table_free(struct premise_table *table);

/* A set has room for only so many, and then stays as it is. */
premises_t premises_add(struct premise_table *table, premises_t set, dim_t low, dim_t high);
premises_t premises_unite(struct premise_table *table, premises_t a, premises_t b);
/* True only if low <= high wherever the premises hold. */
bool premises_prove(struct premise_table *table, premises_t set, dim_t low, dim_t high);
