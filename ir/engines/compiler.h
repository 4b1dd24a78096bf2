/* Turns a graph into a program. Control flow is the program's own, and the rest is kernels. */
#pragma once

#include "ir/engines/program.h"
#include "ir/engines/run.h"

struct program *compile_run(const struct run_request *request, GError **err);

/* @12 /conv1/Conv (Conv). Free it. */
char *node_designation(const struct node *node);

struct compiler {
	const struct run_request *request;
	struct assembler *assembler;
	bool is_torch;
	bool enters_loops;       /* of ONNX, which the engine can also run whole */
	struct bitset *needed;   /* nodes of the main block; NULL for all */
	GArray *kept;            /* struct kept: wanted values of the loops in hand */
	const struct node *site; /* the call whose function is in hand, or NULL */
	uint32_t depth, n_inlined;
	struct fragment_writer *fragments;
	struct arena arena;
	GError *error; /* the first; what is compiled after it is dropped */
};

/* compiler.c */

bool compile_fail(struct compiler *compiler, const struct node *node, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
bool compile_is_wanted(const struct compiler *compiler, const struct value *value);
bool compile_is_needed(const struct compiler *compiler, const struct node *node);
/* The slots that `node` reads these from; NO_SLOT for NULL. They last until the compiler's end. */
struct slots compile_reads(struct compiler *compiler, const struct node *node,
			   struct value *const *values, uint32_t count);
/* New slots for them, also for one that is NULL. */
struct slots compile_writes(struct compiler *compiler, struct value *const *values, uint32_t count);
uint32_t compile_constant(struct compiler *compiler, struct literal constant);
/* An instruction of this node. `starts` marks its first. */
uint32_t compile_emit(struct compiler *compiler, const struct node *node, bool starts,
		      struct order order);
/* Hands over those that are wanted, now that they have been computed. */
void compile_computed(struct compiler *compiler, struct value *const *values, uint32_t count);
/* After a loop. */
void compile_deliver_kept(struct compiler *compiler);
void compile_block(struct compiler *compiler, const struct block *block);

/* compile_control.c */

/* Whether compile_control takes the node. */
bool compile_enters(const struct compiler *compiler, const struct node *node);
void compile_control(struct compiler *compiler, const struct node *node);

/* compile_onnx.c */

/* Makes one kernel of this node and perhaps some after it, and gives the first that is left. */
const struct node *compile_fragment(struct compiler *compiler, const struct node *first);
