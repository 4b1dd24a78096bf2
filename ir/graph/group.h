/*
 * An engine node stands in the main block for a group of nodes that an accelerator runs.
 *
 * In every format it is an OP_PRIM_CALL whose block `body` holds the group, with an input for each
 * of the node's and a result for each of its outputs. A value that crosses the edge is two values
 * of one name. Weights do not cross: the body reads those of the main block, as any block may.
 */
#pragma once

#include "ir/graph/graph.h"

/* Of the engine nodes of an ONNX graph, and of the functions that they are saved as. */
#define DOMAIN_NNDB "nndb"
#define ENGINE_KEY "engine_key"

/*
 * A detached node that is named as its key, with an empty body, no inputs and no outputs. `number`
 * counts the groups from 1. The texts are copied.
 */
struct node *engine_node_new(struct graph *graph, const char *op, const char *key, uint32_t number);

static inline bool node_is_engine(const struct node *node)
{
	return node->op == OP_PRIM_CALL && node_attr(node, ENGINE_KEY);
}

static inline struct block *engine_body(const struct node *engine)
{
	return node_block(engine, 0);
}

const char *engine_key(const struct node *engine);
/* The number of the group that the node is or lies in; 0 for the host. Takes NULL. */
uint32_t node_group(const struct node *node);
bool graph_has_engines(const struct graph *graph);

/* The outer values that the body reads directly, once each in order of first use. Free it. */
GPtrArray *engine_captures(const struct node *engine);
/* Whether it is a body's input or result, and so has a twin outside. */
bool value_is_inner_twin(const struct value *value);
/* For an engine node's output, the result of the body; for any other value, itself. */
const struct value *value_within_engine(const struct value *value);
/*
 * What the group gives as a function or a model, which must give something: the body's results or,
 * if nothing reads any, the outputs of its last node. Free it.
 */
GPtrArray *engine_results(const struct node *engine);
