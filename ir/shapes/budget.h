/*
 * Loops within loops and calls within calls multiply the work without bound, so a node of the main
 * block that has them gets an allowance. Work is counted and never timed, so answers do not vary.
 */
#pragma once

#include "ir/graph/bounds.h"

#include <glib.h>
#include <stdbool.h>

/* In rough proportion to the time that each takes. */
enum cost {
	COST_NUMBER = 1,  /* a size, an element or a character that is looked at */
	COST_VALUE = 4,   /* an input, an output, a member or an attribute */
	COST_ELEMENT = 8, /* arithmetic on one */
	COST_NODE = 16,
	COST_STEP = 32, /* all that a plain node comes to; bounds.h counts in these */
	COST_SYMBOL = 256,
};

struct budget {
	int64_t allowance, left; /* for the node of the main block that is being inferred */
	int64_t n_visited;       /* nodes within it */
	int64_t model_spent;     /* beyond what each such node brings along */
};

static inline void budget_begin(struct budget *budget)
{
	int64_t model_left =
		(int64_t)(MAX_MODEL_STEPS + MIN_NODE_STEPS) * COST_STEP - budget->model_spent;

	budget->allowance = budget->left =
		CLAMP(model_left, 0, (int64_t)MAX_NODE_STEPS * COST_STEP);
	budget->n_visited = 0;
}

/* False once it is overdrawn. */
static inline bool budget_spend(struct budget *budget, int64_t cost)
{
	return (budget->left -= cost) >= 0;
}

/* False if the node has overdrawn it. That debt stays, or each further node could do the same. */
static inline bool budget_end(struct budget *budget)
{
	budget->model_spent +=
		budget->allowance - budget->left - (int64_t)MIN_NODE_STEPS * COST_STEP;
	return budget->left >= 0;
}

/* Whether there is room for another round of an unrolling that began at this `n_visited`. */
static inline bool budget_may_unroll(const struct budget *budget, int64_t start)
{
	return budget->left > (int64_t)MAX_NODE_STEPS * COST_STEP / 2 &&
	       budget->n_visited - start < MAX_UNROLLED_STEPS;
}
