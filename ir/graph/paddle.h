/*
 * How Paddle's programs lie in the graph.
 *
 * An op of a ProgramDesc has the domain DOMAIN_PADDLE. One of PIR has DOMAIN_PIR and its name
 * without the dialect, as batch_norm_; that of another dialect keeps its prefix. An op with a
 * definition (ir/expansion/definition.h) is an OP_EXPANDED, and any other an OP_UNKNOWN.
 *
 * The op type names the slot of each input and output; a slot that holds a list comes once for each
 * member, so PIR's combine and split are no nodes. Slots stand in the definition's order. An
 * attribute that names variables is an input too, in a slot with the attribute's name. A spare
 * output that nothing reads is left out, as are empty slots, feed and fetch ops and bookkeeping
 * attributes: the notes keep them for a save. A weight is a param of the main block.
 *
 * Integers, 32-bit floats, strings and lists of those are attributes of those kinds. Bools, 64-bit
 * floats and scalars, and lists of them, are ATTR_LITERALs.
 *
 * Control flow keeps Paddle's names but has the op and the form of ONNX's:
 * while                   OP_LOOP, with no count, and a `body` that takes the round, the condition
 *                         and the carried values.
 * if, conditional_block   OP_IF, with a `then_branch` and an `else_branch`.
 */
#pragma once

#include "ir/graph/graph.h"

#define DOMAIN_PADDLE "paddle"
#define DOMAIN_PIR "pd_op"

/* As `format` has them. */
#define FORMAT_NAME_PADDLE "paddle"
#define FORMAT_NAME_PIR "paddle-pir"

static inline bool graph_is_paddle(const struct graph *graph)
{
	return !strcmp(graph->format, FORMAT_NAME_PADDLE) ||
	       !strcmp(graph->format, FORMAT_NAME_PIR);
}

static inline bool op_type_is_paddle(const struct op_type *type)
{
	return !strcmp(type->domain, DOMAIN_PADDLE) || !strcmp(type->domain, DOMAIN_PIR);
}

/* "" for a node whose op has no slots, or none for this place. */
const char *node_input_slot(const struct node *node, uint32_t index);
const char *node_output_slot(const struct node *node, uint32_t index);

/* Paddle's numbers for element types; DTYPE_UNKNOWN and -1 where the other side has none. */
enum dtype dtype_from_paddle(int64_t code);
int dtype_to_paddle(enum dtype dtype);
