/* What the folding of constants and of shapes share. */
#pragma once

#include "passes/pass.h"

enum {
	MAX_DOOMED = 64
};

/* Nodes that would go if one node read nothing any more. Some may be missed. */
struct doomed {
	int count;
	const struct node *nodes[MAX_DOOMED]; /* that node comes first */
};

/* The `kept` values are read by what takes its place. */
void doomed_find(struct doomed *doomed, const struct node *node, struct value_list kept);
/* Whether only these nodes read the value. */
bool doomed_read_alone(const struct doomed *doomed, const struct value *value);

/* Whether it quantizes or dequantizes, or widens a weight that is stored in few bits. */
bool node_unpacks_weights(struct rewriter *rw, const struct node *node);
/* Makes the node's outputs constants, if inference knows every element of those that are used. */
bool fold_from_facts(struct rewriter *rw, struct node *node);
