/* What the reader and the writer of a ProgramDesc agree on. */
#pragma once

#include "ir/expansion/definition.h"

#include "paddle.pb-c.h"

/*
 * The `unknown` of a node's notes is its whole op, and that of the graph's the whole program. A
 * nested block's notes have its index under this key.
 */
#define NOTE_BLOCK "paddle.block"
/* Of the graph, if each weight had a file of its own. */
#define NOTE_SEPARATE "paddle.separate"

#define VERSION_MARK '#'
/* Where write_to_array reads the array that it changes. A file has no such slot. */
#define SLOT_ARRAY "Array"

/* The slots of an engine op. */
#define ENGINE_INPUTS "Xs"
#define ENGINE_OUTPUTS "Ys"

/* An attribute's `source_kind` is one more than this. */
enum desc_attr_kind {
	DESC_INT,
	DESC_FLOAT,
	DESC_STRING,
	DESC_INTS,
	DESC_FLOATS,
	DESC_STRINGS,
	DESC_BOOL,
	DESC_BOOLS,
	DESC_BLOCK,
	DESC_LONG,
	DESC_BLOCKS,
	DESC_LONGS,
	DESC_DOUBLES,
	DESC_VARIABLE,
	DESC_VARIABLES,
	DESC_DOUBLE,
	DESC_SCALAR,
	DESC_SCALARS,
	DESC_ATTR_KINDS
};

enum desc_scalar_kind {
	SCALAR_BOOL = 1,
	SCALAR_LONG,
	SCALAR_DOUBLE,
	SCALAR_COMPLEX,
};

enum desc_variable_kind {
	VARIABLE_TENSOR = 7,
	VARIABLE_FEED = 9,
	VARIABLE_FETCH = 10,
	VARIABLE_SCOPES = 11,
	VARIABLE_ARRAY = 13,
};

static inline const char *text_or_empty(const char *text)
{
	return text ? text : "";
}

static inline bool desc_op_is(const Paddle__Op *op, const char *type)
{
	return !g_strcmp0(op->type, type);
}

/* These give NULL if there is none, or if `op` is NULL. */
const Paddle__Attr *desc_find_attr(const Paddle__Op *op, const char *name);
const Paddle__Slot *desc_find_input(const Paddle__Op *op, const char *name);
const Paddle__Slot *desc_find_output(const Paddle__Op *op, const char *name);
/* The variable of a slot that has just one. */
const char *desc_only_variable(const Paddle__Slot *slot);

/* Whether the attribute says where the op comes from, and nothing of what it does. */
bool desc_is_bookkeeping(const char *attr);
/* A variable's elements and shape; NULL unless it is a tensor or an array of them. */
Paddle__Tensor *desc_tensor_of(const Paddle__Variable *variable);
