/* The nodes next to a node. An outer value that a block reads is read by the block's owner too. */
#pragma once

#include "ir/graph/graph.h"

/* Appends the node's inputs, then the outer values that its blocks read. Some may repeat. */
void node_reads(const struct node *node, GPtrArray *values);

/* Each of these empties `nodes`, then lists every neighbour once. */

/* The producers of what the node reads, in the order of its inputs. */
void node_predecessors(const struct node *node, GPtrArray *nodes);
/* The users of its outputs, by id. A nested user counts as the node around it. */
void node_successors(const struct node *node, GPtrArray *nodes);
/* The nodes that name the value as an input, by id; a nested block's result counts as its owner. */
void value_users(const struct value *value, GPtrArray *nodes);
