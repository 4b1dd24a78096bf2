/*
 * Shape inference, on demand. A query works out the value's ancestors and keeps the results; the
 * analysis follows the graph's journal, and an edit drops only what lies downstream of it.
 */
#pragma once

#include "ir/graph/graph.h"
#include "ir/graph/problem.h"
#include "ir/shapes/fact.h"

typedef struct shapes Shapes;

/* The graph must outlive the analysis. */
struct shapes *shapes_new(struct graph *graph);
/*
 * A rewrite must also hold in a decoder's first step, so here a symbol may be 0 if it looks like
 * the length of a cache: it is named so, or its input is concatenated along it. And the sizes that
 * a file declares for a result are never taken, lest a stale one be built in; nor are measured
 * ones.
 */
struct shapes *shapes_new_for_rewrites(struct graph *graph);
/* The same, but measured sizes count. */
struct shapes *shapes_new_for_measured_rewrites(struct graph *graph);
const struct graph *shapes_graph(const struct shapes *shapes);
void shapes_free(struct shapes *shapes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shapes, shapes_free)

/*
 * Never NULL, and valid until the analysis is freed. The fact of a value in a loop's body holds in
 * every iteration. After Ctrl-C the answer is fact_unknown, and that is not kept.
 */
const struct fact *shapes_fact(struct shapes *shapes, const struct value *value);
void shapes_infer_all(struct shapes *shapes);

/*
 * Whether the fact leaves nothing open. In a PyTorch graph, strings, objects, None and whatever no
 * run reaches have nothing to tell.
 */
bool shapes_is_known(struct shapes *shapes, const struct value *value);
bool shapes_is_dynamic(struct shapes *shapes, const struct value *value);
/* Of a PyTorch graph, and otherwise NULL. Valid until an edit, or shapes_catch_up. */
const struct aliases *shapes_aliases(struct shapes *shapes);
/* An analysis for rewrites takes account of new values and moved writes only here. */
void shapes_catch_up(struct shapes *shapes);

enum fact_source {
	SOURCE_INFERRED,
	SOURCE_DECLARED, /* an input's, or taken from the file because inference had nothing */
	SOURCE_MEASURED, /* in part taken from a run, because inference had nothing */
	SOURCE_STORED,   /* a weight's */
};

enum fact_source shapes_source(struct shapes *shapes, const struct value *value);

/* Why the node knows less of its outputs than its inputs should allow; NULL if it does not. */
const char *shapes_loss(struct shapes *shapes, const struct node *node);

/* Infers everything, and adds clashes and contradicted declarations in program order. */
void shapes_list_problems(struct shapes *shapes, struct problems *problems);

enum demand_kind {
	DEMAND_EQUAL,     /* a = b */
	DEMAND_AT_MOST,   /* a <= b */
	DEMAND_MULTIPLE,  /* a % b = 0 */
	DEMAND_BROADCAST, /* a = b, or either is 1 */
};

/* A condition on sizes that a node needs in every run, and that does not hold for all of them. */
struct demand {
	const struct node *node;
	enum demand_kind kind;
	dim_t a, b;
	const char *what; /* a few words on what is compared: "the inner dimensions" */
};

/* Infers everything. An array of struct demand in program order, for the caller to free. */
GArray *shapes_list_demands(struct shapes *shapes);

struct input_symbol {
	dim_t symbol;
	const char *spelling; /* in the file, if that is not the symbol's name; otherwise NULL */
	const struct value *input; /* the first that has it */
	int axis;
};

/* The symbols of the model's inputs, bound or not: struct input_symbol, valid until an edit. */
const GArray *shapes_input_symbols(struct shapes *shapes);
/* What a declared dimension's name means, with bindings put in; unknown unless the inputs say. */
dim_t shapes_named_size(struct shapes *shapes, const char *spelling);
/* Whether the user has declared an input anew, so that the file's other sizes no longer count. */
bool shapes_sizes_are_stale(struct shapes *shapes);

/*
 * Applies the node's rule to other facts, one for each input, and records nothing. Gives a fact for
 * each output; false if the rule finds a clash. The facts need not be interned.
 */
bool shapes_try(struct shapes *shapes, const struct node *node, const struct fact *const *inputs,
		const struct fact **outputs);
