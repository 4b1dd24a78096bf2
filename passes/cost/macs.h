/* The multiply-accumulates of a node with all that its blocks and calls run. */
#pragma once

#include "ir/graph/selection.h"
#include "ir/shapes/invocation.h"
#include "passes/cost/amount.h"

/* The work in a function is charged to the model's own call. */
struct charge {
	const struct node *node;
	struct product macs;
};

/* A node whose work is missing from the charges, in whole or in part. */
struct doubt {
	const struct node *node;
	const char *reason;
};

struct ledger {
	const struct graph *graph;
	struct shapes *shapes;
	const struct bitset *nodes; /* that count */
	GArray *charges, *doubts;
};

/* Appends to the ledger, for a node of the main block. */
void charge_node(struct ledger *ledger, const struct node *node);
