/*
 * A function's values have other facts in each call. An invocation holds those of one call, so that
 * an analysis can look inside it. Everywhere here, a NULL invocation stands for the model itself.
 */
#pragma once

#include "ir/shapes/shapes.h"

struct invocation;
typedef struct invocations Invocations;

/* It owns the invocations, which are valid until an edit. */
struct invocations *invocations_new(struct shapes *shapes);
void invocations_free(struct invocations *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocations, invocations_free)

/* Of a call that is written in `outer`. NULL if inference did not get through it. */
const struct invocation *invocation_of(struct invocations *all, const struct invocation *outer,
				       const struct node *call);
const struct node *invocation_call(const struct invocation *invocation);
const struct invocation *invocation_outer(const struct invocation *invocation);
/* The model's own node that answers for this one: itself, or the call that led to it. */
const struct node *invocation_site(const struct invocation *invocation, const struct node *node);

/* NULL for a NULL value, and for an argument that the call leaves out. */
const struct fact *invocation_fact(struct shapes *shapes, const struct invocation *invocation,
				   const struct value *value);
/* The same as the value was made, before any write in place gave it another shape or members. */
const struct fact *invocation_first_fact(struct shapes *shapes, const struct invocation *invocation,
					 const struct value *value);
/*
 * The value whose first fact is what the node reads as this input: the input itself, or the result
 * of the write that last changed it. NULL if there is none. The node must have been inferred.
 */
const struct value *shapes_value_read(struct shapes *shapes, const struct node *node,
				      uint32_t input);
/* Follows a reference to the caller's attribute. */
const struct attr *invocation_attr(const struct invocation *invocation, const struct node *node,
				   const char *name);
/* The branches of an If that may run, the then_branch first. Gives their number. */
int invocation_branches(struct shapes *shapes, const struct invocation *invocation,
			const struct node *node, const struct block *branches[2]);
/* As shapes_try, for a node that has no blocks and is no call. */
bool invocation_try(struct shapes *shapes, const struct invocation *invocation,
		    const struct node *node, const struct fact *const *inputs,
		    const struct fact **outputs);
