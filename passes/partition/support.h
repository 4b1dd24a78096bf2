/* What an accelerator supports, and why it refuses a node. nndb-profile(5) describes the limits. */
#pragma once

#include "ir/graph/aliases.h"
#include "ir/shapes/shapes.h"

enum limit_kind {
	LIMIT_DOMAIN,
	LIMIT_TYPES,
	LIMIT_RANKS,
	LIMIT_STATIC,
	LIMIT_CONSTANT,
	LIMIT_INPUTS,
	LIMIT_OUTPUTS,
	LIMIT_ATTR,
};

/* One of the things that a limit allows: a word, and the numbers that it stands for, if any. */
struct choice {
	const char *word;
	double low, high;
};

struct limit {
	enum limit_kind kind;
	const char *attr;
	enum {
		PORT_FIRST,
		PORT_INPUT,
		PORT_OUTPUT
	} port;
	uint32_t index;
	const char *allowed; /* as it is written */
	const struct choice *choices;
	uint32_t n_choices;
	const struct limit *next;
};

/* One way in which an op is supported. */
struct rule {
	const struct limit *limits;
	const struct rule *next;
};

typedef struct support {
	struct arena arena;
	const char *engine; /* the op of an engine node; may be NULL */
	GHashTable *rules;  /* by the op's name */
	GHashTable *excepted;
	bool takes_the_rest;
	const struct limit *common;
	GHashTable *verdicts; /* by op type */
} Support;

struct support *support_new(void);
void support_free(struct support *support);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Support, support_free)

/* The name is copied; the limits must live in the arena. */
void support_add(struct support *support, const char *op, const struct limit *limits);
void support_except(struct support *support, const char *op);

/* NULL if the node is supported, with all in its blocks. The reason lasts as long as `support`. */
const char *support_refusal(struct support *support, struct shapes *shapes,
			    const struct node *node);

/*
 * Whether it only spells out a constant, which each group that reads it can have a copy of.
 * `aliases` is NULL unless the graph is PyTorch's.
 */
bool node_is_portable(const struct node *node, const struct aliases *aliases);

/* NULL if the graph or its framework has such an op; otherwise a warning. Free it. */
char *support_doubt(const struct graph *graph, const char *op);

/* limits.c: NULL if the node keeps to all of them; otherwise why not, in the arena. */
const char *limits_refusal(const struct limit *limits, struct shapes *shapes,
			   const struct node *node, struct arena *arena);
