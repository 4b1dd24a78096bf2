/*
 * Every change to a loaded graph is made here and leaves an entry that can be undone and redone.
 * The entries are a tape, and the position on it says how many of them are in force.
 */
#pragma once

#include "ir/graph/graph.h"

enum edit_kind {
	EDIT_PLACE_NODE, /* attaches or detaches `node`; the node's state tells which way */
	EDIT_POSITION,   /* where a detached node will go back to */
	EDIT_INPUT,      /* input `index` of `node` */
	EDIT_INPUTS,     /* all of them */
	EDIT_ATTRS,
	EDIT_OP_TYPE,
	EDIT_NODE_NAME,
	EDIT_RESULT_DECLARATIONS, /* of the block whose `ret` is `node` */
	EDIT_BLOCK_INPUTS,        /* likewise */

	EDIT_NAME, /* of `value` */
	EDIT_DECLARATION,
	EDIT_DEFINITION, /* its kind and tensor, while no node produces it */
	EDIT_LISTING,    /* adds it to its block's params, or takes it off their end */

	EDIT_DEFECT, /* toggles `in_cycle` of `node`, or else `redefines` of `value` */

	EDIT_BINDINGS,
	EDIT_MEASUREMENT,
	EDIT_OPSETS,
	EDIT_FORMAT_VERSION,
	EDIT_FUNCTION, /* removes or restores the one in `other` */
};

/* Applying an entry swaps `other` with what the graph holds, so undo and redo are one operation. */
struct edit {
	enum edit_kind kind;
	uint32_t index; /* or the length of the list in `other` */
	struct node *node;
	struct value *value;
	const void *other;
};

/* Told of each entry just after it is made, undone or redone. */
typedef void (*edit_observer)(const struct edit *edit, void *data);

struct journal *journal_new(void);
void journal_free(struct journal *journal);
void journal_observe(struct graph *graph, edit_observer observer, void *data);
void journal_unobserve(struct graph *graph, edit_observer observer, void *data);

size_t journal_position(const struct graph *graph);
/* Undoes or redoes entries. A new edit discards those past the position. */
void journal_seek(struct graph *graph, size_t position);
const struct edit *journal_entry(const struct graph *graph, size_t index);
/* Remembers the tape, with its entries past the position, for journal_roll_back to restore. */
void journal_begin(struct graph *graph);
void journal_roll_back(struct graph *graph);

/* What these are given must live in the graph's arena. */
void edit_insert_node(struct graph *graph, struct node *node, struct block *block,
		      struct node *before);
void edit_remove_node(struct graph *graph, struct node *node);
/* `before` is NULL for the end of the block. */
void edit_move_node(struct graph *graph, struct node *node, struct block *block,
		    struct node *before);
void edit_set_input(struct graph *graph, struct node *node, uint32_t index, struct value *value);
void edit_set_inputs(struct graph *graph, struct node *node, struct value **values, uint32_t count);
void edit_set_attrs(struct graph *graph, struct node *node, const struct attr *attrs,
		    uint32_t count);
void edit_rename(struct graph *graph, struct value *value, const char *name);
void edit_declare(struct graph *graph, struct value *value, const struct declaration *declared);
void edit_set_bindings(struct graph *graph, const struct binding *bindings, uint32_t count);
void edit_set_measurement(struct graph *graph, const struct measurement *measurement);
void edit_set_op_type(struct graph *graph, struct node *node, const struct op_type *type);
void edit_rename_node(struct graph *graph, struct node *node, const char *name);
/* Makes a value that has no producer a param (with its tensor), an input, undefined or detached. */
void edit_define(struct graph *graph, struct value *value, enum value_kind kind,
		 const struct tensor *tensor);
void edit_set_block_inputs(struct graph *graph, struct block *block, struct value **values,
			   uint32_t count);
/* `declared` has an entry, which may be NULL, for each result. */
void edit_set_results(struct graph *graph, struct block *block, struct value **values,
		      const struct declaration *const *declared, uint32_t count);
void edit_toggle_in_cycle(struct graph *graph, struct node *node);
void edit_toggle_redefines(struct graph *graph, struct value *value);
void edit_set_opsets(struct graph *graph, const struct opset *opsets, uint32_t count);
void edit_set_format_version(struct graph *graph, uint32_t version);
void edit_add_function(struct graph *graph, struct function *function);
void edit_remove_function(struct graph *graph, struct function *function);
