/* What the parts of the PIR writer share. The first error is kept, and writing goes on to no
 * effect. */
#pragma once

#include "ir/formats/pir/codes.h"
#include "ir/graph/error.h"
#include "ir/shapes/shapes.h"

struct pir_writer {
	const struct graph *graph;
	struct shapes *shapes;
	struct arena scratch;
	bool is_as_read; /* the graph is from a file, and nothing has been edited */
	bool as_newest;  /* it does not say which version of the format its ops are from */
	bool with_shapes;

	int64_t *ids; /* by value id; 0 until the value is written */
	int64_t n_results, n_arguments, n_regions, n_blocks;
	json_t *ops; /* of the block in hand */
	GError *error;
};

#define pir_fail(writer, ...) keep_first_error(&(writer)->error, __VA_ARGS__)

/* write.c */

/* A region with these blocks, which it takes over. Its number is had before they are written. */
json_t *pir_region(int64_t number, json_t *blocks);
/* Opens a block with these arguments, which it takes over, and makes it the one in hand. */
json_t *pir_open_block(struct pir_writer *writer, json_t *arguments);

/* write_parts.c; all that give JSON give a new reference, and all that take JSON take it over */

json_t *pir_type_of(struct pir_writer *writer, const struct value *value);
json_t *pir_operand_with(int64_t id);
json_t *pir_operand_for(struct pir_writer *writer, const struct value *value);
/* Gives the value its id. It may be NULL, for a result that the graph does not have. */
json_t *pir_result_for(struct pir_writer *writer, const struct value *value, json_t *type);
/* Sets an attribute of an op from what stands under "AT". */
void pir_set_attr(json_t *op, const char *name, json_t *content);
json_t *pir_text(const char *text);
json_t *pir_array_of(json_t *items);
/* An op with no operands, results or attributes. */
json_t *pir_new_op(const char *tag);
/* Puts the op at the end of the block in hand. */
void pir_add_op(struct pir_writer *writer, json_t *op, json_t *operands, json_t *results);

/* write_op.c */

void pir_write_node(struct pir_writer *writer, const struct node *node);
