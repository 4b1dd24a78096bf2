/* A program for the worker's machine, and the means to put one together. */
#pragma once

#include "ir/engines/protocol.h"
#include "ir/graph/graph.h"

/* The nodes that an instruction computes: `count` of them from `node` on. */
struct origin {
	const struct node *node; /* NULL where it belongs to none */
	uint32_t count;
	bool is_whole;          /* it also runs their blocks */
	const struct node *own; /* the same but in a function, where `node` is the call */
};

typedef struct program {
	GArray *code;                   /* struct instruction */
	GArray *origins;                /* struct origin, for each instruction */
	GArray *operands;               /* uint32_t: slots */
	GPtrArray *constants, *kernels; /* GBytes: packed literals */
	GPtrArray *values;              /* by slot: the value that it holds, or NULL */
	uint32_t *slots;                /* by value id: where it is held, or NO_SLOT */
	uint32_t n_nodes;
} Program;

void program_free(struct program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

static inline const struct instruction *program_at(const struct program *program, uint32_t at)
{
	return &g_array_index(program->code, struct instruction, at);
}

/* One that belongs to no node past the end. */
static inline struct origin program_origin(const struct program *program, uint32_t at)
{
	return at < program->origins->len ? g_array_index(program->origins, struct origin, at)
					  : (struct origin){ 0 };
}

/* Numbers the slots, and works out when each can be emptied. */
typedef struct assembler Assembler;

/* With `holds_rounds`, what a loop's round computes is kept until the round ends. */
struct assembler *assembler_new(const struct graph *graph, bool holds_rounds);
void assembler_free(struct assembler *assembler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assembler, assembler_free)
/* The slots that were asked for first are the program's inputs. */
struct program *assembler_finish(struct assembler *assembler);

/* From now on a constant is emptied after its last use, as other slots are. */
void assembler_spend_constants(struct assembler *assembler);
/* From now on the value, which may be NULL, lies in the new slot. */
uint32_t assembler_slot(struct assembler *assembler, const struct value *value);
/* One that is never emptied by itself, not even in a loop, until `assembler_unpin`. */
void assembler_pin(struct assembler *assembler, uint32_t slot);
void assembler_unpin(struct assembler *assembler, uint32_t slot);
/* NO_SLOT if the value has none yet. */
uint32_t assembler_find(const struct assembler *assembler, const struct value *value);
/* These two give NO_SLOT if a tensor in the literal cannot be read. `value` may be NULL. */
uint32_t assembler_constant(struct assembler *assembler, struct literal constant,
			    const struct value *value, GError **err);
uint32_t assembler_kernel(struct assembler *assembler, const struct literal *code, GError **err);

struct slots {
	uint32_t count;
	const uint32_t *at;
};

#define SLOTS(...)                                                                                 \
	((struct slots){ sizeof((uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t),                   \
			 (uint32_t[]){ __VA_ARGS__ } })

struct order {
	enum opcode opcode;
	uint32_t argument;
	struct slots inputs, outputs;
	unsigned flags;
	struct origin origin;
};

/* Gives its place. */
uint32_t assembler_emit(struct assembler *assembler, struct order order);
/* Makes the jump at this place lead to the next instruction that is emitted. */
void assembler_land(struct assembler *assembler, uint32_t jump);

/* Around code that may be skipped or repeated. What it reads from outside is kept until its end. */
void assembler_open(struct assembler *assembler, bool is_loop);
void assembler_end_round(struct assembler *assembler);
void assembler_close(struct assembler *assembler);
bool assembler_in_loop(const struct assembler *assembler);
