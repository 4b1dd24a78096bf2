/*
 * Works out the right side of a `let`. Each op becomes a small graph of its own, which runs at
 * once. Nothing is named or recorded until all have run.
 */
#pragma once

#include "repl/let/syntax.h"
#include "repl/lets.h"

enum {
	/* The newest that every ONNX Runtime we work with has. */
	DEFAULT_OPSET = 21
};

struct typed_op {
	struct graph *graph;
	GPtrArray *inputs;      /* values of the graph */
	GPtrArray *arguments;   /* the datum for each of those */
	GPtrArray *results;     /* a datum for each of the graph's results */
	GPtrArray *overwritten; /* for each of the first results, the datum that it is the new state
				   of */
};

typedef struct evaluation {
	struct repl *repl;
	enum dialect dialect;
	bool has_chosen; /* the dialect, by a flag */
	int opset;       /* 0 unless the user has chosen one */
	GPtrArray *ops;  /* struct typed_op, in the order in which they ran */
	GPtrArray *data; /* all that it has a reference to */
} Evaluation;

struct evaluation evaluation_open(struct repl *repl, enum dialect dialect);
void evaluation_clear(struct evaluation *evaluation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Evaluation, evaluation_clear)

/* Gives at least `count` results. */
const struct typed_op *evaluate_op(struct evaluation *evaluation, struct term *call, unsigned count,
				   GError **err);

/* operands.c */

/* Whether it stands for data of its own: it is no literal, and no word such as a mode's name. */
bool names_data(const struct evaluation *evaluation, const struct term *term);
/* A literal without a type of its own gets `dtype`, if that is known. */
struct datum *evaluate_term(struct evaluation *evaluation, struct term *term, enum dtype dtype,
			    GError **err);
/* The evaluation keeps it until its end. Takes NULL. */
struct datum *evaluation_keep(struct evaluation *evaluation, struct datum *datum);
/* Unknown unless it has been worked out, or has a type written after it, and is a tensor. */
enum dtype term_dtype(const struct term *term);
/* A value of the op's graph that has this data when it runs. */
struct value *typed_op_input(struct typed_op *op, struct datum *datum);
/* Adds a node with `count` new outputs. */
struct node *typed_op_node(struct typed_op *op, const struct op_type *type, const GPtrArray *inputs,
			   const GArray *attrs, unsigned count);

/* Each dialect's file fills in the graph, whose last node gives at least `count` results. */

bool build_onnx_op(struct evaluation *evaluation, struct typed_op *op, struct term *call,
		   unsigned count, GError **err);
bool build_torch_op(struct evaluation *evaluation, struct typed_op *op, struct term *call,
		    unsigned count, GError **err);
bool build_paddle_op(struct evaluation *evaluation, struct typed_op *op, struct term *call,
		     unsigned count, GError **err);
/* The row of the op table for a name such as Conv or com.microsoft.Gelu; OP_UNKNOWN if none. */
enum op find_onnx_op(const char *name);
/* Always false. */
bool refuse_op(const struct evaluation *evaluation, enum dialect dialect, const char *name,
	       GError **err);
/* Appends the names of the dialect's ops that nndb knows. They last for ever. */
void list_op_names(enum dialect dialect, GPtrArray *names);
