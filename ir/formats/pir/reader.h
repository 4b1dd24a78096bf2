/*
 * What the parts of the PIR reader share. The first error is kept, and reading goes on to no
 * effect: every function here takes NULL for a piece of JSON, as jansson's own do.
 */
#pragma once

#include "ir/formats/pir/codes.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"

/* What an id stands for. An op that writes in place gives its result the cell of its operand. */
struct cell {
	struct value *value; /* the latest; NULL for a list, or for a result that is left out */
	bool is_list;
	uint32_t n_members;
	struct cell **members;
	/* If it shares memory with a cell of another shape: the writes to both, and those it has
	 * seen. */
	uint32_t *shared_writes, seen_writes;
};

struct reader {
	struct graph *graph;
	struct arena *arena; /* the graph's */
	const char *weights; /* where the user says they are, or NULL */
	struct arena scratch;
	struct block *block; /* the one in hand */

	GHashTable *cells;  /* by id */
	GArray *defined;    /* the ids in `cells`, in order */
	GHashTable *read;   /* the ids that are operands anywhere */
	GHashTable *stated; /* the names that the file gives */
	GHashTable *named;  /* names -> values */
	GHashTable *counts; /* how often each stem of a name has been used */
	size_t n_members;   /* of all the lists that are operands, and that blocks carry */
	bool has_fetches;

	GPtrArray *inputs, *params, *stored; /* values; the last are those in the weights file */
	GArray *outputs;                     /* struct output, of read_ends.c */
	GError *error;
};

#define pir_refuse(reader, ...) keep_first_error(&(reader)->error, __VA_ARGS__)

/* read.c */

/* Refuses a field that is not a list, and then gives NULL. */
json_t *pir_list(struct reader *reader, const json_t *object, const char *key);
/* Takes over the JSON. */
const struct notes *pir_note(struct reader *reader, const char *key, json_t *json);

/* read_value.c */

/* Of an operand, a result or a block's argument. */
int64_t pir_id(struct reader *reader, const json_t *json);
void pir_define(struct reader *reader, int64_t id, struct cell *cell);
struct cell *pir_new_cell(struct reader *reader, struct value *value);
/* NULL if nothing in sight has the id. */
struct cell *pir_find(struct reader *reader, int64_t id);
/* NULL for an operand that is left out. One that nothing defines gets a dangling value. */
struct cell *pir_operand(struct reader *reader, const json_t *json);
/* The same where a list is refused. */
struct value *pir_single_operand(struct reader *reader, const json_t *json);
/* Those that share its memory can no longer be read. */
void pir_note_write(struct cell *cell);
/* Puts the ids out of sight that were defined since there were `count`. */
void pir_forget(struct reader *reader, guint count);

/* A name such as conv2d_3, which the file does not state. It lasts as long as the reader. */
const char *pir_fresh_name(struct reader *reader, const char *stem);
/* A value of the block in hand. If another has the name, it gets one like it. */
struct value *pir_new_value(struct reader *reader, const char *name, enum value_kind kind);
/* `op` is NULL, or JSON for the notes, which it takes over. */
struct declaration *pir_declare(struct reader *reader, const json_t *type, json_t *op);

/* read_op.c */

/* An op as it is being read. */
typedef struct op_draft {
	const json_t *json;
	const json_t *names; /* that the file gives its results; may be NULL */
	char *name;
	const char *stem; /* of the names of its values */
	GPtrArray *inputs, *input_slots, *outputs, *output_slots;
	GArray *attrs;
	json_t *noted;
} OpDraft;

void pir_read_op(struct reader *reader, const json_t *json);
/* Adds an output to the draft. `suffix` goes into its name. */
struct value *pir_add_output(struct reader *reader, struct op_draft *op, const char *suffix,
			     const json_t *type);
void pir_read_operands(struct reader *reader, struct op_draft *op);
void pir_read_results(struct reader *reader, struct op_draft *op);
/* Puts the node at the end of the block. Its attributes are given once its blocks are read. */
struct node *pir_add_node(struct reader *reader, struct op_draft *op, enum op kind);
/* For a node that was added before its results were read. */
void pir_give_outputs(struct reader *reader, const struct op_draft *op, struct node *node);
/* That of the operand which the op writes in place; NULL if there is none, or none in sight. */
struct cell *pir_overwritten_cell(struct reader *reader, const json_t *json);

/* read_control.c */

/* For any op that has regions. */
struct node *pir_read_control(struct reader *reader, struct op_draft *op);

/* read_ends.c */

/* False, with nothing done, unless the op is an input, an output or a weight. */
bool pir_read_end(struct reader *reader, const json_t *json);
void pir_open_ends(struct reader *reader, const json_t *block);
void pir_close_ends(struct reader *reader);
