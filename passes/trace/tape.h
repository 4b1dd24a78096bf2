/*
 * What the parts of a recording share. The tape is a graph of one long block, whose ops may be of
 * any dialect and whose leaves are inputs. It borrows from the graphs that ran.
 */
#pragma once

#include "ir/graph/assembly.h"
#include "passes/recording.h"
#include "passes/trace/copier.h"

/* What is known of a value of the tape. */
struct taped {
	const struct type *actual;    /* NULL if the engine did not show it */
	const struct literal *data;   /* of a leaf */
	const struct value *original; /* of a copy that is safe from writes */
	enum leaf_kind leaf;
	uint32_t run;         /* from 1; 0 if it was typed */
	bool has_fixed_sizes; /* an input, which its model takes in no other */
	bool is_condition;
	bool is_taken_up; /* a typed op has read it */
};

/* One time that a branch or a loop ran. */
struct decision {
	struct frozen frozen;
	const struct node *node; /* only to tell whether two are of the same */
	GPtrArray *conditions;
	uint32_t run;
	bool by_length;   /* it is their shapes that count, as for a Scan */
	bool is_guard;    /* its other branch only raises */
	bool has_effects; /* so it may matter though its results do not */
	bool has_ended;
};

/* A decision has given a value, just after this node of the tape, which may be NULL. */
struct outcome {
	struct decision *decision;
	const struct value *value;
	const struct node *after;
};

/* A model's output, or a value that the user has named. */
struct offer {
	struct port port;
	bool is_typed;
};

struct recording {
	struct graph *tape;
	GArray *values;       /* struct taped, by id */
	GPtrArray *decisions; /* as they began */
	GArray *outcomes, *offers;
	GArray *run_inputs;   /* struct run_input */
	GHashTable *names[2]; /* of the models' values, and of those that were typed */
	GHashTable *leaves;   /* by name and data */
	const struct graph *models[DIALECT_COUNT]; /* that the program takes after */
	struct replay *replay;                     /* of the latest run */
	bool run_has_ended;
	struct recording_census census;
};

struct run_input {
	uint32_t run;
	struct value *value;
};

/* Valid until the next call. */
struct taped *taped(const struct recording *recording, const struct value *value);
/* Only the first counts. */
void recording_fail(struct recording *recording, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Notes that the graph has run, and the nodes that it has added to the tape, if any. */
void recording_count(struct recording *recording, const struct graph *graph);

/* following.c */

void replay_free(struct replay *replay);

/* needs.c */

typedef struct needs {
	struct bitset *nodes, *values;
	struct bitset *varying; /* values whose shapes may depend on data */
	struct bitset *runs;    /* that have a part in it */
} Needs;

void needs_clear(struct needs *needs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Needs, needs_clear)

/* What it takes to compute the fetches from the feeds. */
struct needs needs_find(const struct recording *recording, struct trace_request request);

/* A decision that matters to the fetches, and that other feeds could change. */
struct suspect {
	const struct decision *decision;
	enum dependence dependence;
};

/* Lists them and fills in `varying`. `wider` gets what it takes to compute their conditions too. */
GArray *needs_find_suspects(const struct recording *recording, struct trace_request request,
			    struct needs *needs, struct needs *wider);

#define for_each_port(each, ports)                                                                 \
	for (struct port *each = (struct port *)(ports)->data;                                     \
	     (ports)->len && each < (struct port *)(ports)->data + (ports)->len; each++)

/* ports.c */

/* Gives the obvious ports where the request has none, and checks the others. */
bool ports_settle(const struct recording *recording, struct trace_request request, GError **err);
/* Whether any of them could be given other sizes than it had. */
bool ports_vary_in_size(const struct recording *recording, const GArray *ports);
