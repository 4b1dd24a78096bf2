/* The multiply-accumulates of one node, by its op's definition. */
#pragma once

#include "ir/shapes/invocation.h"
#include "passes/cost/amount.h"

/* The sum of the products, unless there is a doubt. Ops that multiply no matrices have none. */
struct layer_macs {
	int count;
	struct product products[16];
	const char *doubt;
};

struct layer_macs layer_macs(struct shapes *shapes, const struct invocation *invocation,
			     const struct node *node);
