/*
 * What has really run, as one straight line of ops, and the static program that is made of it. The
 * values that these functions give belong to the recording, and only say which one is meant.
 */
#pragma once

#include "ir/engines/run.h"
#include "ir/graph/lists.h"
#include "passes/dialect.h"

enum {
	MAX_RECORDED_OPS = 1 << 20
};

/* What a value is that no recorded op has made. */
enum leaf_kind {
	LEAF_NONE,
	LEAF_INPUT,   /* a model's input, a file, or what was computed outside the recording */
	LEAF_WEIGHT,  /* its data is borrowed */
	LEAF_LITERAL, /* it may have no name */
};

struct leaf {
	enum leaf_kind kind;
	const char *name;
	const struct literal *data;
	const struct type *declared; /* may be NULL */
	struct graph *owner;         /* of the type, and of a weight */
	bool is_apart; /* it is written in place, so no other leaf with the same data is this one */
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);

struct recording_census {
	uint64_t ops, runs, lets;
	bool has[DIALECT_COUNT];
	const char *failure; /* why it is of no use any more; or NULL */
};

struct recording_census recording_census(const struct recording *recording);

/* Runs. After a failure in any of these, the census has it. */

/* It must run by node. It may be paused anywhere, and what it holds then becomes leaves. */
void recording_follow(struct recording *recording, struct run *run, struct graph *graph,
		      struct shapes *shapes, const struct feed *feed, bool from_start);
/* The log of a leg of the run that it follows. */
void recording_take_log(struct recording *recording, const GArray *log);
/* What stands for a value of that run now; NULL if the run has not computed it. */
struct value *recording_find(const struct recording *recording, const struct value *value);
/*
 * The same for a reader that has been given its data, as the run holds it or else as it was made.
 * No write in place changes the result. NULL if the recording cannot make that data.
 */
struct value *recording_snapshot(struct recording *recording, const struct value *value,
				 bool is_held);

/* Ops that are typed. */

struct value *recording_add_leaf(struct recording *recording, struct leaf leaf);
/*
 * Appends the nodes of a small graph. `arguments` stand for its `inputs`, and `results` gets
 * what stands for its results, which have this data.
 */
void recording_add_call(struct recording *recording, struct graph *call, struct value_list inputs,
			struct value *const *arguments, const struct literal *data,
			struct value **results);
/* A run whose input of this name has this data takes the value in its place. */
void recording_lead_in(struct recording *recording, const char *input, const struct literal *data,
		       struct value *value);
/* The user has given it this name. */
void recording_bind(struct recording *recording, const char *name, struct value *value);
/* The latest of that name, the user's before a model's; or NULL. */
struct value *recording_named(const struct recording *recording, const char *name);
/* Appends all those names, which it owns. */
void recording_list_names(const struct recording *recording, GPtrArray *names);

/* Making the program. */

struct port {
	struct value *value;
	const char *name;
};

struct trace_request {
	GArray *feeds, *fetches; /* struct port; an empty one gets the obvious ones */
	const char *prefix;
};

enum frozen_kind {
	FROZEN_BRANCH,
	FROZEN_LOOP,
};

/* What a value can differ with, from one run of the program to the next. */
enum dependence {
	ON_NOTHING,
	ON_SIZES,
	ON_DATA,
};

/* A node whose choice the program always makes as it was made then. */
struct frozen {
	enum frozen_kind kind;
	enum dependence dependence;
	uint32_t id; /* in the model that ran */
	const char *name, *op;
	uint64_t times;  /* that it ran */
	uint64_t amount; /* of those, how often its first branch was taken; or all its rounds */
};

typedef struct trace {
	struct graph *graph;
	GArray *frozen;     /* struct frozen */
	GPtrArray *remarks; /* strings */
} Trace;

void trace_clear(struct trace *trace);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trace, trace_clear)

/* The recording stays as it is. */
bool recording_finish(struct recording *recording, struct trace_request request,
		      struct trace *trace, GError **err);
