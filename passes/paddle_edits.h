/* The nodes that rewrites and edits make in a Paddle program, which holds no op of ONNX. */
#pragma once

#include "passes/rewriter.h"

bool graph_is_pir(const struct graph *graph);
/* In the graph's own dialect. The slots are listed with spaces between them. */
const struct op_type *paddle_type_named(struct graph *graph, const char *name, const char *inputs,
					const char *outputs);
/* That of the op that stands for an Identity of this value. */
const struct op_type *paddle_copy_type(struct graph *graph, const struct value *value);

/*
 * PIR's tools expect an axis or a shape to come from a node. This describes one for a number or a
 * short vector of int64, and is false for any other tensor and for a ProgramDesc.
 */
bool paddle_constant_node(struct rewriter *rw, const struct tensor *tensor, struct new_node *spec);
/*
 * False if it would be a weight while others are missing, since the model could then not be saved.
 */
bool paddle_can_store(struct rewriter *rw, const struct tensor *tensor);
/* As rw_add_constant, but from such a node if there can be one. */
struct value *paddle_add_constant(struct rewriter *rw, const char *role,
				  const struct tensor *tensor);

/* These give a scalar, or for rank 1 a vector of one, of int32 or int64. They add no weight. */
struct value *paddle_add_integer(struct rewriter *rw, int64_t number, enum dtype dtype, int rank);
struct value *paddle_add_size(struct rewriter *rw, struct value *tensor, int64_t axis,
			      enum dtype dtype, int rank);
/* Along the first axis. One part needs no node. */
struct value *paddle_add_concat(struct rewriter *rw, struct value_list parts);

/* `index` is that of an input in the slot, or -1 for an empty slot. A NULL value takes it out. */
void paddle_set_slot(struct graph *graph, struct node *node, const char *slot, int64_t index,
		     struct value *value);
/* Inputs and outputs keep their slots if the new op has them, and otherwise their places. */
bool paddle_set_op(struct graph *graph, struct node *node, const char *name, GError **err);
