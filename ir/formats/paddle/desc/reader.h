/*
 * Reading takes two walks. The survey decodes the ops, and finds out who reads and writes each
 * variable. The second makes the nodes, and follows which value each variable holds.
 */
#pragma once

#include "ir/formats/paddle/desc/codes.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"

struct variable {
	const char *name;
	const Paddle__Variable *proto; /* NULL if nothing declares it */
	struct desc_block *home;
	struct variable *namesake; /* the first of this name, in any block */

	/* What the survey finds. A position counts ops in program order, from 1. */
	uint32_t n_reads, n_writes, last_write, last_mention;
	struct desc_block *first_written_in; /* NULL if it is read first */
	bool is_only_spare;

	struct value *value; /* that it holds at the op in hand; NULL before the first write */
	/* Of a namesake, for naming the versions. */
	struct value *plain;
	uint32_t n_versions;
	bool has_port;
};

/* A variable in a slot. */
struct operand {
	const char *slot;
	struct variable *variable;
	bool is_spare;
};

struct operands {
	uint32_t count;
	struct operand *at;
};

enum desc_form {
	FORM_PLAIN,
	FORM_FEED,
	FORM_FETCH,
	FORM_LOOP,
	FORM_BRANCH,
	FORM_ENGINE,
};

struct desc_op {
	const Paddle__Op *proto;
	struct blob encoded;
	enum desc_form form;
	struct operands inputs, outputs; /* of a loop or a branch, only the condition */
};

struct desc_block {
	const Paddle__Block *proto;
	uint32_t index, depth;
	struct desc_block *outer;
	const struct desc_op *owner;
	GHashTable *variables; /* by name */
	struct desc_op *ops;
	uint32_t start, end;  /* the positions of its first and last op, with nested ones */
	GPtrArray *written;   /* variables of outer blocks */
	struct block *block;  /* once it is being read */
	GPtrArray *arguments; /* the inputs so far, if an unknown op owns it */
};

struct desc_reader {
	struct graph *graph;
	struct arena scratch;
	struct desc_block *blocks;
	uint32_t n_blocks;
	GHashTable *namesakes;   /* by name */
	GPtrArray *stored;       /* the variables that are weights */
	GPtrArray *variable_of;  /* by value id */
	GArray *feeds, *fetches; /* struct port */
	bool has_feeds, has_fetches;
	uint32_t position, n_engines;
	GError *error; /* the first */
};

/* An input or output of the model. */
struct port {
	int64_t column;
	struct value *value;
};

#define desc_refuse(reader, ...) keep_first_error(&(reader)->error, __VA_ARGS__)
/* False once there is an error, or Ctrl-C. */
bool desc_goes_on(struct desc_reader *reader);

void desc_allocate_results(struct graph *graph, struct block *block, uint32_t count);

/* survey.c */

void desc_survey(struct desc_reader *reader);
/* One that is in no block's table. */
struct variable *desc_new_variable(struct desc_reader *reader, struct desc_block *home,
				   const char *name);
/* NULL if there is no such block, or it is not this op's. */
struct desc_block *desc_owned_block(const struct desc_reader *reader, const struct desc_op *op,
				    int32_t index);

/* versions.c */

static inline bool variable_is_array(const struct variable *variable)
{
	return variable->proto && variable->proto->type &&
	       variable->proto->type->kind == VARIABLE_ARRAY;
}

/* The variable holds it from now on. */
struct value *desc_new_version(struct desc_reader *reader, struct variable *variable,
			       enum value_kind kind, struct block *block);
/* What the variable holds, or else what stands for it: an input, or a dangling name. */
struct value *desc_value_of(struct desc_reader *reader, struct desc_block *in,
			    struct variable *variable);
/* Adds a node to the block, which gives what a variable holds before its first write. */
struct value *desc_unwritten(struct desc_reader *reader, struct block *block,
			     struct variable *variable);
void desc_set_output(struct desc_reader *reader, struct node *node, uint32_t index,
		     struct variable *variable);
void desc_name_versions(struct desc_reader *reader);

/* read_op.c */

void desc_read_ops(struct desc_reader *reader, struct desc_block *block);
/* A node at the block's end, with the op's notes and scope. Its outputs are yet to be set. */
struct node *desc_add_node(struct desc_reader *reader, struct desc_block *in,
			   const struct desc_op *op, struct operands inputs,
			   struct operands outputs, enum op kind);
/* Gives the node the op's attributes, but for blocks. Room is left for `extra` more. */
struct attr *desc_read_attrs(struct desc_reader *reader, const Paddle__Op *op, struct node *node,
			     uint32_t extra);

/* read_control.c */

void desc_read_loop(struct desc_reader *reader, struct desc_block *in, const struct desc_op *op);
void desc_read_branch(struct desc_reader *reader, struct desc_block *in, const struct desc_op *op);
void desc_read_engine(struct desc_reader *reader, struct desc_block *in, const struct desc_op *op);
/* False, with nothing done, unless the op is a select_input that only a branch can stand for. */
bool desc_read_choice_of_arrays(struct desc_reader *reader, struct desc_block *in,
				const struct desc_op *op);
/* Adds an attribute for each that names blocks of an op whose meaning we do not know. */
void desc_read_other_blocks(struct desc_reader *reader, const struct desc_op *op, struct node *node,
			    struct attr *attrs);

/* origin.c */

/* Sets the node's notes and scope. */
void desc_read_origin(struct graph *graph, const struct desc_op *op, struct node *node);
