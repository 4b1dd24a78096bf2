/* Walks and comparisons take time in the square of a node's attributes and of its blocks. */
#pragma once

#include "ir/graph/error.h"
#include "ir/graph/graph.h"

enum {
	MAX_NODE_ATTRS = 1024,
	MAX_NODE_BLOCKS = 64,
};

/* For a reader, which keeps its first error. */
static inline void check_node_size(const struct node *node, GError **first_error)
{
	if (node->n_attrs > MAX_NODE_ATTRS)
		keep_first_error(first_error, "a node has more attributes than the limit of %d",
				 MAX_NODE_ATTRS);
	else if (node->has_blocks && node_block(node, MAX_NODE_BLOCKS))
		keep_first_error(first_error, "a node owns more blocks than the limit of %d",
				 MAX_NODE_BLOCKS);
}
