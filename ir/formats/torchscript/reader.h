/*
 * What the parts of the TorchScript reader share. The shim's description is a record of lists,
 * whose rows refer to one another by index:
 *
 * modules     `class`, the names of its `methods`, and `attributes`: each a `name`, a `type`, and a
 *             `module` or else a `value`, which may be a `parameter` or a `buffer`. The first
 *             module is the model.
 * functions   The qualified `name`; `arguments`, each a `name` and its `default` in a list of one;
 *             `values`, each a `name` and a `type`; `blocks`, of which the first is the body.
 *             A block has `inputs`, `nodes` and `outputs`. A node has an `op`, `inputs`, `outputs`,
 *             a record of `attributes`, `blocks`, a `source`, and its schema's `writes` and
 *             `arguments`.
 * tensors     Each distinct one. In a constant, a LITERAL_INPUT is an index of this list.
 * types       The `spelling`, the `parts` between its brackets, and the `names` of a named tuple.
 * sources     `file`, `line`, and the Python `stack` of a trace.
 * examples    No list, but a record by method: the arguments of its trace, without their data.
 */
#pragma once

#include "ir/engines/engines.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/torch.h"

struct module {
	const char *class; /* qualified, as its methods are */
	const char *path;  /* NULL until it is reached */
	const struct literal *attributes;
	GHashTable *by_name; /* of the attributes */
};

/* What a stored value stands for in one call. Modules and functions are resolved as we read. */
struct meaning {
	struct value *value;
	struct module *module; /* with a `value`: the child of this one that the value picks */
	const char *function;
};

/* One call of a function. */
struct frame {
	const struct literal *values, *blocks;
	struct meaning *meanings; /* for each of `values` */
	const char *path;         /* of the module that it runs in */
	const char *user_source;  /* the nearest line of the user's that led here, or NULL */
};

struct script_reader {
	struct graph *graph;
	struct arena *arena;
	const struct data_file *file;
	const struct literal *description;
	GError *error;

	struct module *modules;
	uint32_t n_modules;
	GHashTable *functions; /* by name */
	GHashTable *state;     /* "CLASS.ATTRIBUTE" for each that some method sets */
	GHashTable *names;     /* that are taken */
	struct arena scratch;  /* holds them */
	GHashTable *constants; /* from a described one to its copy in the graph */
	GPtrArray *params;
	struct value **param_of;                 /* by tensor; NULL until it is needed */
	const struct declaration **declarations; /* by type; likewise */
	struct script_source *sources;
	uint64_t size; /* of what has been made so far, roughly in bytes */
	int depth;
};

static inline uint32_t count_of(const struct literal *list)
{
	return literal_has_items(list) ? list->count : 0;
}

/* None past the end. */
static inline const struct literal *item_at(const struct literal *list, uint64_t index)
{
	return index < count_of(list) ? &list->items[index] : literal_field(NULL, "");
}

static inline const char *text_of(const struct literal *record, const char *name)
{
	return literal_as_string(literal_field(record, name), "");
}

/* Past the end of any list if there is none. */
static inline uint64_t index_of(const struct literal *record, const char *name)
{
	return literal_as_int(literal_field(record, name), -1);
}

static inline const struct literal *script_table(const struct script_reader *reader,
						 const char *name)
{
	return literal_field(reader->description, name);
}

#define script_refuse(reader, ...) keep_first_error(&(reader)->error, __VA_ARGS__)

/* request.c */

const struct literal *script_describe(const struct data_file *file, struct engines *engines,
				      struct arena *arena, GError **err);

/* values.c */

/* PATH/WORD, with a number if that is taken. Nodes and values share these names. */
char *script_name(struct script_reader *reader, const char *path, const char *word);
/* False for a name that the serializer or the tracer made up. */
bool script_name_is_telling(const char *name);
const struct declaration *script_declaration(struct script_reader *reader, uint64_t index);
/* The one param for this tensor. If it is new, it is named after the wish. */
struct value *script_param(struct script_reader *reader, uint64_t tensor, const char *wish);
/* A copy in the graph that holds its tensors itself. */
const struct literal *script_constant(struct script_reader *reader, const struct literal *stored);
/* A copy whose tensors are LITERAL_INPUTs, for the params that it adds to the array. */
struct literal script_state(struct script_reader *reader, const struct literal *stored,
			    const char *path, GPtrArray *params);
struct attr script_attr_string(struct script_reader *reader, const char *name, const char *text);
struct attr script_attr_literal(struct script_reader *reader, const char *name,
				struct literal literal);

/* modules.c */

/* Gives every module its path, and every weight its param. */
void script_read_modules(struct script_reader *reader);
/* NULL unless the attribute holds a module. */
struct module *script_submodule(struct script_reader *reader, const struct literal *attribute);
/* PATH.NAME. Free it. */
char *script_attribute_path(const struct module *module, const char *name);
bool script_is_state(const struct script_reader *reader, const struct module *module,
		     const char *name);

/* sources.c */

void script_read_sources(struct script_reader *reader);
/* NULL for a node without a source. */
const struct notes *script_notes(struct script_reader *reader, const struct frame *frame,
				 const struct literal *stored);
/* The frame's own `user_source` if the node has none. */
const char *script_user_source(const struct script_reader *reader, const struct frame *frame,
			       const struct literal *stored);

/* nodes.c */

/* Where nodes are added, and the stored node that they stand for. */
struct site {
	struct frame *frame;
	struct block *block;
	const struct literal *stored;
};

/* Free its `meanings`. */
struct frame script_frame(const struct literal *function, const char *path,
			  const char *user_source);
struct meaning *script_meaning(struct frame *frame, const struct literal *index);
/* Refuses the file, and gives NULL, if the meaning is no plain value. */
struct value *script_value(struct script_reader *reader, struct meaning meaning);
/* Adds a node whose outputs are still NULL. `name` comes from script_name. */
struct node *script_add_node(struct script_reader *reader, struct site site, const char *op,
			     const char *name, struct value *const *inputs, uint32_t n_in,
			     uint32_t n_out);
void script_set_attrs(struct script_reader *reader, struct node *node, const struct attr *attrs,
		      uint32_t count);
/* The output is the stored value with this index. */
struct value *script_add_output(struct script_reader *reader, struct frame *frame,
				struct node *node, uint32_t place, const struct literal *index);
/* Gives the block its next input, for which there must be room. */
struct value *script_add_input(struct script_reader *reader, struct frame *frame,
			       struct block *block, const struct literal *index, const char *name);
struct attr script_attr_block(struct script_reader *reader, const char *name, struct node *owner);
void script_set_results(struct script_reader *reader, struct block *block,
			struct value *const *values, uint32_t count);
void script_read_nodes(struct script_reader *reader, struct frame *frame,
		       const struct literal *stored, struct block *block);

/* calls.c */

/* False if the node is no kind of call. */
bool script_read_call(struct script_reader *reader, struct site site, const char *op);
