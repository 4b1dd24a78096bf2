/* What the files share that make a graph of a recording. */
#pragma once

#include "passes/trace/tape.h"

typedef struct maker {
	const struct recording *recording;
	struct trace_request request;
	struct needs needs;
	enum dialect dialect;
	struct graph *graph;
	struct copier copier;
	GPtrArray *params;
	GHashTable *names; /* that are taken -> how often each has been asked for again */
	GHashTable *named; /* the values that have their names */
	GError *error;
} Maker;

/* store.c */

const struct op_type *maker_op(struct maker *maker, enum op op);
/* What stands for a leaf that is not fed. `data` is the maker. */
struct value *store_leaf(const struct value *leaf, void *data);

/* names.c */

void give_name(struct maker *maker, struct value *value, const char *name);
/* Once the inputs and outputs have theirs, names all other values, and the nodes. */
void give_names(struct maker *maker);

/* types.c */

/* For a value of the tape, with no sizes but those that it really had. May be NULL. */
const struct type *plain_type(struct maker *maker, const struct value *old);
/* Declares the sizes that the results had. */
void declare_values(struct maker *maker);
