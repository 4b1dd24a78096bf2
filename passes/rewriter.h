/*
 * What a rewrite is written with. Its edits go through the journal, so undo, diffs and breakpoints
 * need no code in a pass. Whatever loses its last use in a rewrite is removed with it.
 */
#pragma once

#include "ir/graph/build.h"
#include "ir/graph/journal.h"
#include "ir/graph/lists.h"
#include "ir/graph/selection.h"
#include "ir/shapes/shapes.h"

typedef struct rewriter {
	struct graph *graph;
	struct node *at; /* new nodes go before this one; NULL is the end of the main block */
	void *state;     /* the pass's own, for one sweep */
	GError *error;
	struct bitset *needed; /* may be NULL; nobody notices the effects of other nodes */

	/* The rest is private. */
	struct shapes *shapes;
	const struct option_values *options;
	GHashTable *value_names, *node_names; /* that are taken; NULL until one is needed */
	GHashTable *nested_facts;             /* of `nested_in`'s values */
	const struct node *nested_in;
	struct bitset *failed; /* nodes that shape inference refuses; may be NULL */
} Rewriter;

struct rewriter rewriter_open(struct graph *graph);
void rewriter_clear(struct rewriter *rw);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rewriter, rewriter_clear)

/* Fails the pass, which is then rolled back. NULL, so that a rewrite can return it. */
const char *rw_fail(struct rewriter *rw, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Asking. */

/*
 * Ask only about the node in hand and what comes before it: each edit drops the facts downstream,
 * so looking far ahead makes a sweep quadratic. Inside a block the facts are those from before the
 * sweep edited it, and a value made since is unknown until the next sweep.
 */
const struct fact *rw_fact(struct rewriter *rw, const struct value *value);
/* Whether it has the inputs and outputs that its op needs, and is in no cycle and no clash. */
bool rw_is_sound(const struct rewriter *rw, const struct node *node);
/* The value's producer, if that is a sound node of this op. Takes NULL. */
struct node *rw_producer(const struct rewriter *rw, const struct value *value, enum op op);
/* The readable tensor of a param or of a Constant node in any form; otherwise NULL. Takes NULL. */
const struct tensor *rw_constant(struct rewriter *rw, const struct value *value);
/* What a ConstantOfShape repeats; NULL unless that is a tensor of one element. */
const struct tensor *rw_filling(struct rewriter *rw, const struct node *fill);
/* False unless the value is one bool that is the same in every run. Takes NULL. */
bool rw_known_condition(struct rewriter *rw, const struct value *value, bool *holds);
/* A tensor's bytes; NULL, after failing the pass, if they cannot be read after all. */
GBytes *rw_read(struct rewriter *rw, const struct tensor *tensor);

/* Whether exactly one input slot reads it, counting a block's results. */
static inline bool value_has_one_use(const struct value *value)
{
	return value->uses && !value->uses->next;
}

/* Whether its own block returns it. */
bool value_is_result(const struct value *value);
/* Whether it is an input of a nested block. These go by position, so none may drop out. */
bool value_is_block_input(const struct value *value);
/* Whether nothing reads any of its outputs. */
bool node_is_unused(const struct node *node);
/* Whether it may go once it is unused. */
bool rw_may_remove(const struct rewriter *rw, const struct node *node);

/* Whether the block is `outer` or lies inside it, and so can read its values. */
static inline bool block_is_within(const struct block *block, const struct block *outer)
{
	return block == outer || (block->owner && node_within(block->owner, outer));
}

/* Making. */

/* The names must be literals or live in the graph's arena; the items are copied. */
struct attr rw_attr_int(struct rewriter *rw, const char *name, int64_t number);
struct attr rw_attr_ints(struct rewriter *rw, const char *name, const int64_t *numbers,
			 uint32_t count);
struct attr rw_attr_float(struct rewriter *rw, const char *name, float number);
struct attr rw_attr_string(struct rewriter *rw, const char *name, const char *text);
struct attr rw_attr_literal(struct rewriter *rw, const char *name, const struct literal *literal);
struct attr rw_attr_tensor(struct rewriter *rw, const char *name, const struct tensor *tensor);

/* A tensor whose zeroed `data` the caller fills. NULL, after failing the pass, without memory. */
struct tensor *rw_new_tensor(struct rewriter *rw, enum dtype dtype, int rank, const int64_t *dims,
			     void **data);
/* The same with a copy of these packed elements. */
struct tensor *rw_copy_tensor(struct rewriter *rw, enum dtype dtype, int rank, const int64_t *dims,
			      const void *elements);
/* A name like `wish` that no value, or no node, has. It lives in the graph's arena. */
const char *rw_value_name(struct rewriter *rw, const char *wish);
const char *rw_node_name(struct rewriter *rw, const char *wish);

/* A new param of the main block, named after the node in hand and this role: "weight", "shape". */
struct value *rw_add_constant(struct rewriter *rw, const char *role, const struct tensor *tensor);
/* The same for a vector of int64. */
struct value *rw_add_ints(struct rewriter *rw, const char *role, const int64_t *numbers,
			  uint32_t count);

/* The lists are copied. Inputs that are NULL at the end are dropped. */
struct new_node {
	enum op op; /* at the model's opset; its domain must be imported */
	struct value_list inputs;
	struct attr_list attrs;
	/* May be NULL. Gives its name, scope and notes, and must be gone when the rewrite ends. */
	const struct node *heir_of;
	const struct op_type *type; /* in place of `op`, for a Paddle op; otherwise NULL */
};

/* Adds a node with one new output, and gives that. */
struct value *rw_add_node(struct rewriter *rw, struct new_node spec);

/* Changing. */

/*
 * Puts a new node in the old one's place. It takes over the first `n_out` outputs, with their names
 * and users; the others must be unused. Unless the spec says otherwise, it is the old one's heir.
 */
struct node *rw_replace_node(struct rewriter *rw, struct node *old, uint32_t n_out,
			     struct new_node spec);
/* The same with any outputs: each is the old node's, or that of a node that has been removed. */
struct node *rw_replace_node_as(struct rewriter *rw, struct node *old, struct value_list outputs,
				struct new_node spec);
/* Makes the node's outputs constants, with their names; `tensors` may be NULL for an unused one. */
void rw_replace_with_constants(struct rewriter *rw, struct node *node,
			       const struct tensor *const *tensors);
/*
 * The same in a PyTorch graph, for numbers and lists too. There is a literal for each output, and
 * none has a tensor among its items. No output may be one that something writes in place.
 */
void rw_replace_with_literals(struct rewriter *rw, struct node *node,
			      const struct literal *literals);
/* False for a Constant node that must stay one, so that the above would only make it again. */
bool rw_can_store(const struct rewriter *rw, const struct node *node);

/* False if `old` is a result that `new` cannot stand for without an Identity between them. */
bool rw_can_replace(const struct value *old, const struct value *new);
/*
 * Makes every user of a node's output read `new` instead. The model's outputs keep their names.
 * Where rw_can_replace is false, an Identity, or what the format has for one, is added.
 */
void rw_replace(struct rewriter *rw, struct value *old, struct value *new);
/* Only the moving of the uses, with no care for names and results. */
void redirect_uses(struct graph *graph, struct value *old, struct value *new);

void replace_inputs(struct graph *graph, struct node *node, const GPtrArray *values);
void rw_set_input(struct rewriter *rw, struct node *node, uint32_t index, struct value *value);
/* Adds the attribute, or replaces the one of that name. */
void rw_set_attr(struct rewriter *rw, struct node *node, struct attr attr);
void rw_remove_attr(struct rewriter *rw, struct node *node, const char *name);

/*
 * Removes what the edits since this position have left unused, and what that leaves unused. A node
 * with effects stays.
 */
void rw_remove_orphans(struct rewriter *rw, size_t since);
/* True if there were any. */
bool remove_uncalled_functions(struct graph *graph);
