/*
 * What the parts of the .pt2 reader share. The first error is kept, and reading goes on to no
 * effect: every function here takes NULL for a piece of JSON, as jansson's own do.
 */
#pragma once

#include "ir/formats/archive.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/torch.h"

#include <inttypes.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

struct reader {
	struct graph *graph;
	struct arena *arena; /* the graph's */
	const struct data_file *file;
	struct archive *archive;
	const char *root;  /* the folder that all members lie in, with its slash; or "" */
	const char *model; /* the program's name; NULL in the layout before PyTorch 2.8 */
	const json_t *ranges;
	GHashTable *taken;    /* the names of values */
	GHashTable *formulas; /* SymPy's text -> ours, or NULL */
	GHashTable *tokens;   /* the names of values that only keep effects in order */
	GError *error;
};

/* One of the file's graphs, as it is being read into a block. */
typedef struct body {
	struct reader *reader;
	const json_t *json;
	struct block *block;
	const char *prefix; /* of the names of its values */
	GHashTable *values; /* by the file's names */
	int depth;
	bool is_condition; /* it lies in that of a loop, which is read twice */

	/* Those of the file's node in hand, for all that are made for it. */
	const char *name;
	const struct scope *scope;
	const struct notes *notes;
} Body;

#define pt2_refuse(reader, ...) keep_first_error(&(reader)->error, __VA_ARGS__)

/* fields.c */

json_t *pt2_read_json(struct reader *reader, const struct member *member);
/* A member of the root folder; NULL if there is none. */
const struct member *pt2_find_member(const struct reader *reader, const char *format, ...)
	G_GNUC_PRINTF(2, 3);
/* These refuse what is not of the type, and then give NULL, "" or 0. */
json_t *pt2_expect(struct reader *reader, const json_t *json, json_type type, const char *what);
json_t *pt2_field(struct reader *reader, const json_t *object, const char *key, json_type type);
const char *pt2_text_field(struct reader *reader, const json_t *object, const char *key);

/* A union of the schema, such as {"as_int": 3}. */
struct choice {
	const char *tag; /* "" if it is none */
	json_t *json;
};

struct choice choice_of(const json_t *json);

static inline bool choice_is(struct choice choice, const char *tag)
{
	return !strcmp(choice.tag, tag);
}

/* The name of the value that an argument stands for; NULL for a constant or a list. */
const char *pt2_argument_name(const json_t *argument);

/* read_type.c */

/* c10's number for one of the schema's element types; -1 if there is none. */
int scalar_type_to_c10(int64_t code);
/* What the body declares of the tensor with this name; NULL if nothing. */
const json_t *pt2_tensor_meta(const struct body *body, const char *name);
/* That of a named value. An input's also has its ranges, and the sizes it was exported with. */
const struct type *pt2_read_type(struct body *body, const char *name, bool is_model_input);

/* read_argument.c */

/* Each value in it is added to `inputs`, and becomes a LITERAL_INPUT. */
struct literal pt2_read_argument(struct body *body, const json_t *argument, GPtrArray *inputs);
/* The same as one value, for which a constant or a list gets a node. */
struct value *pt2_read_operand(struct body *body, const json_t *argument);
/* Adds a value to `values` for each item of a list, or for an argument that is none. */
void pt2_read_operands(struct body *body, const json_t *argument, GPtrArray *values);

/* body.c */

/* `outer` is NULL for the main graph. */
struct body pt2_open_body(struct reader *reader, const struct body *outer, const json_t *json,
			  const char *name, struct block *block);
void pt2_close_body(struct body *body);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Body, pt2_close_body)

/* A value that is not placed yet, with a name like `wish` that no other has. */
struct value *pt2_new_value(struct body *body, const char *wish, const struct type *type);
/* The same for a name of the file, which later arguments can refer to. */
struct value *pt2_define(struct body *body, const char *name);
struct value *pt2_resolve(struct body *body, const char *name);
/* Puts a node at the end of the block. The arrays hold struct value and may be NULL. */
struct node *pt2_add_node(struct body *body, const struct op_type *type, const GPtrArray *inputs,
			  const GPtrArray *outputs);
/* The result of a node that the file only implies. `role` goes into its name. */
struct value *pt2_add_helper(struct body *body, const char *op, const GPtrArray *inputs,
			     const char *role, const char *annotation);
struct value *pt2_add_constant(struct body *body, struct literal literal);
void pt2_set_inputs(struct body *body, const GPtrArray *inputs);
void pt2_set_results(struct body *body, const GPtrArray *results);
void pt2_give_attrs(struct reader *reader, struct node *node, const struct attr *attrs,
		    size_t count);
struct attr pt2_literal_attr(struct reader *reader, const char *name, struct literal literal);

/* read_node.c */

void pt2_read_nodes(struct body *body);
/* Defines the value that an argument names, or each of a list, and adds them to `values`. */
void pt2_define_values(struct body *body, const json_t *argument, GPtrArray *values);

/* read_control.c */

/* False, with nothing done, unless it is a branch, a loop or a call. */
bool pt2_read_control(struct body *body, const char *target, const json_t *json);
/* A graph argument as an attribute. pt2_give_attrs gives its block an owner. */
struct attr pt2_read_block(struct body *outer, const json_t *argument, const char *name);

/* read_signature.c */

/* Reads the main graph, with its weights, inputs and outputs. */
void pt2_read_module(struct reader *reader, const json_t *json);

/* weights.c */

typedef struct weights Weights;
struct weights *pt2_open_weights(struct reader *reader);
void pt2_free_weights(struct weights *weights);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Weights, pt2_free_weights)
/* Never NULL: one that cannot be read says why. Tied weights give the same tensor. */
const struct tensor *pt2_find_weight(struct weights *weights, const char *path,
				     const struct type *declared);
