/*
 * Paddle's ops, each defined by its expansion into ONNX's. One definition gives an op its shape
 * rule, its execution, its cost and its conversion.
 */
#pragma once

#include "ir/graph/paddle.h"

enum {
	EXPANSION_OPSET = 19,
	EXPANSION_IR_VERSION = 9,
};

struct expander;

/*
 * `inputs` and `outputs` list the slots with spaces between them. A ProgramDesc has these names.
 * PIR goes by position, so its rows name the operands, all of them and in order, for an expansion
 * that can then serve both. A name may be followed by marks:
 *
 *   ?   it may be left out            *   it holds a list
 *   ~   a spare output: it serves only training, and the expansion need not give it. The name of
 *       an input may follow, if a ProgramDesc has the same variable in both: MeanOut~Mean.
 */
struct op_definition {
	const char *domain;
	const char *name; /* a PIR op that writes in place has the row of the one that does not */
	void (*expand)(struct expander *ex);
	enum op_family family;
	const char *inputs, *outputs;
	/* Lists of input slots, which may be NULL, and traits: all as in struct op_traits. */
	const char *sizing, *shape_only;
	bool random, view;
	enum op op; /* for an expansion that serves many rows; see ex_row_op */
};

/* A table of rows ends with one that has no name. */
#define DESC_OP(...)                                                                               \
	{                                                                                          \
		DOMAIN_PADDLE, __VA_ARGS__                                                         \
	}
#define PIR_OP(...)                                                                                \
	{                                                                                          \
		DOMAIN_PIR, __VA_ARGS__                                                            \
	}
/* For an op whose name and slots are the same in both. */
#define PADDLE_OP(...) DESC_OP(__VA_ARGS__), PIR_OP(__VA_ARGS__)

#define DEFINITIONS(table) extern const struct op_definition table[];
#include "ir/expansion/paddle/all.def"
#undef DEFINITIONS

/* NULL if there is none. */
const struct op_definition *definition_find(const char *domain, const char *name);
/* All of them, in the order of their tables. */
const GPtrArray *definitions_all(void);

struct slot {
	const char *name;
	bool is_optional, is_list, is_spare;
	const char *same_as; /* of a spare output; may be NULL */
};

struct slot_list {
	uint32_t count;
	const struct slot *at;
};

/* These last as long as the process. */
struct slot_list definition_inputs(const struct op_definition *definition);
struct slot_list definition_outputs(const struct op_definition *definition);
/* NULL if there is no such slot. */
const struct slot *slot_find(struct slot_list slots, const char *name);

/*
 * The op type of a node whose inputs and outputs stand in these slots. The names are copied. `op`
 * is OP_UNKNOWN but for control flow, which is told by its reader and not by a definition.
 */
const struct op_type *paddle_op_type(struct graph *graph, const char *domain, const char *name,
				     struct op_slots slots, enum op op);
