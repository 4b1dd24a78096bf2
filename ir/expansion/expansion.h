/* The ONNX nodes that a Paddle node stands for, for those who run, convert or count them. */
#pragma once

#include "ir/expansion/definition.h"
#include "ir/shapes/shapes.h"

/* The id of every value of an expansion. They are part of no graph, and know none of their uses. */
#define PIECE_ID UINT32_MAX

/* Every value of an expansion is the first member of one of these. */
struct piece {
	struct value value;
	const struct fact *fact;
	const struct value *outer; /* the node's input or output that it is; or NULL */
	bool is_needed;
};

static inline struct piece *piece_of(const struct value *value)
{
	return (struct piece *)value;
}

struct expansion {
	struct node *first; /* in order, linked by `next`; each has the id of the Paddle node */
	uint32_t count;
};

/*
 * Of an OP_EXPANDED, for the facts that its inputs have now. Every output that the node has is the
 * result of a node of its own. The error gives only the cause.
 */
bool node_expand(struct shapes *shapes, const struct node *node, struct arena *arena,
		 struct expansion *expansion, GError **err);
