/*
 * The changes that a user asks for by hand. Each removes no more than it is told to. After a
 * failure the caller rolls the journal back.
 */
#pragma once

#include "ir/shapes/declared.h"
#include "passes/rewriter.h"

/* What becomes of the sizes that a part of an ONNX model reads from outside. */
enum outer_sizes {
	SIZES_FED,      /* inputs like any other, which adds no node */
	SIZES_COMPUTED, /* from the other inputs' shapes, where those have them */
};

/* Leaves only the selected nodes and the constants that they need, as a model of their own. */
bool extract_selection(struct graph *graph, struct shapes *shapes,
		       const struct selection *selection, enum outer_sizes outer, GError **err);

bool rename_value(struct graph *graph, struct value *value, const char *name, GError **err);
bool rename_node(struct graph *graph, struct node *node, const char *name, GError **err);
/* Makes the users of `old` read `new`, and moves nodes if the order needs it. */
bool replace_value(struct graph *graph, struct value *old, struct value *new, GError **err);
/* The users of a removed node read its first input that is not a constant. */
bool remove_selection(struct graph *graph, const struct selection *selection, GError **err);
bool add_outputs(struct graph *graph, const GPtrArray *values, GError **err);
bool drop_outputs(struct graph *graph, const GPtrArray *values, GError **err);
/* A weight gets other data, and a result becomes a constant. */
bool set_constant(struct graph *graph, struct value *value, const struct tensor *tensor,
		  GError **err);

/* True for the ops of ONNX's own domain, at the opsets that we know. */
bool op_attributes_are_known(const struct op_type *type);
/* For such an op. NULL if it has the attribute; otherwise a message. Free it. */
char *why_op_lacks_attr(const struct op_type *type, const char *name);

/*
 * For PyTorch graphs. The literals must live in the graph's arena, and `values` holds what their
 * LITERAL_INPUTs stand for.
 */

/* A NULL literal removes the argument. */
bool set_named_argument(struct rewriter *rw, struct node *node, const char *name,
			const struct literal *literal, const GPtrArray *values, GError **err);
/* An input that the node has gets a constant of its own, or another value. */
bool set_operand(struct rewriter *rw, struct node *node, uint32_t input,
		 const struct literal *literal, const GPtrArray *values, GError **err);
/* As set_constant, for a value that is no tensor. */
bool set_literal(struct rewriter *rw, struct value *value, const struct literal *literal,
		 GError **err);
/* The node keeps its overload unless the name has one. */
bool set_torch_op(struct graph *graph, struct node *node, const char *spelled, GError **err);

/* Moves nodes behind what they read. False, and half done, if the block has a new cycle. */
bool restore_order(struct graph *graph, struct block *block);
/* Unmarks the cycles and the names defined twice that edits have repaired; see shadowing.h too. */
void refresh_defects(struct graph *graph);

/* As declare_fact, for a value that becomes an input, and so keeps its Python type. */
struct declaration *declare_as_input(struct graph *graph, const struct value *value,
				     const struct fact *fact);
/* Corrects the declarations that the edits since this position of the journal have made false. */
void refresh_declarations(struct graph *graph, struct shapes *shapes, size_t since);
