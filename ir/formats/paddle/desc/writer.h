/*
 * Out of SSA. Each value wishes for the variable that its name is a version of, and gets it unless
 * that holds something which is yet to be read. A loop or a branch keeps each of its results in one
 * variable, and `assign` ops move there what is not there already. So a program that is as it was
 * read gets its own variables back, and no further op.
 */
#pragma once

#include "ir/formats/paddle/desc/codes.h"
#include "ir/shapes/shapes.h"

/* A variable of the program that is being written. */
struct place {
	const char *name;
	enum desc_variable_kind kind;
	const struct value *first; /* that it holds; NULL for a spare output and the like */
	uint32_t n_values;
	uint32_t busy_until;         /* the position of the last read of what it holds */
	const struct node *claimed;  /* the last loop or branch that keeps a result here */
	struct out_block *home;      /* the innermost around all that mention it */
	struct out_block *filled_in; /* the outermost that what it holds may come from; or NULL */
	struct old_variable *old;    /* its declarations in the program as it was read */
	uint32_t n_twins;            /* places that are named after it */
	Paddle__Variable *declared;  /* once it is */
};

struct old_variable {
	Paddle__Variable *proto;
	uint32_t block;
	bool was_mentioned;
	struct old_variable *next; /* of the same name */
	struct place *place;       /* that it now declares */
};

struct mention {
	struct place *place;
	bool is_write;
	const struct out_block *filled_in; /* as the place had it then */
};

struct out_block {
	uint32_t index, depth;
	struct out_block *outer;
	const Paddle__Block *old; /* may be NULL */
	GPtrArray *ops;           /* Paddle__Op */
	GArray *mentions;         /* struct mention, by its own ops */
	GPtrArray *variables;     /* Paddle__Variable */
	/* Of its owner, for the outer variables that it reads and writes. May be NULL. */
	Paddle__Slot *reads, *writes;
	struct place *const *carried; /* those with a value as it starts; some are NULL */
	uint32_t n_carried;
	Paddle__Attr *subgraph; /* of its owner, if that is an engine op; otherwise NULL */
};

struct desc_writer {
	struct graph *graph;
	struct shapes *shapes;
	bool with_shapes, owns_folder;
	const char *program_name; /* if each weight gets a file of its own beside that; or NULL */
	struct arena arena;

	/* The program as it was read. */
	Paddle__Program *old;     /* may be NULL */
	GPtrArray *old_variables; /* in the file's order */
	GHashTable *old_by_name;  /* the first of each name */
	GPtrArray *old_feeds, *old_fetches;

	/* A position counts nodes in program order. One that owns blocks has another after them. */
	uint32_t *start, *end;   /* by node id */
	uint32_t *last_read;     /* by value id */
	struct place **place_of; /* by value id */
	GHashTable *places;      /* by the name that was wished for */
	GPtrArray *all_places;
	GHashTable *taken; /* names that a new place must avoid */

	GPtrArray *blocks; /* struct out_block, by index */
	GArray *weights;   /* struct weight */
	GError *error;     /* the first */
};

/* write.c */

void desc_cannot_write(struct desc_writer *writer, const struct node *node, const char *cause);
/* `from` is the graph's block that it stands for, or NULL. */
struct out_block *desc_open_block(struct desc_writer *writer, struct out_block *outer,
				  const struct block *from);
Paddle__Block *desc_encode_block(struct arena *arena, const struct out_block *block);
/* The program's bytes, which last as long as the writer's arena. */
struct blob desc_write_program(struct desc_writer *writer);

/* places.c */

void places_find_lifetimes(struct desc_writer *writer);
/* Whether it only says what the results are where the branch is not taken. */
bool branch_is_idle(const struct block *block);
/* The place of this name, which may be busy. */
struct place *place_named(struct desc_writer *writer, const char *name,
			  enum desc_variable_kind kind);
/* A place that nothing else has or wishes for. */
struct place *place_like(struct desc_writer *writer, const char *name,
			 enum desc_variable_kind kind);
struct place *place_wished(struct desc_writer *writer, const struct value *value);
/* Whether the value may go there once the node at this position has read its inputs. */
bool place_admits(struct desc_writer *writer, const struct place *place, const struct value *value,
		  uint32_t position);
/* That which it wishes for if it may go there, or else a new one. */
struct place *place_choose(struct desc_writer *writer, const struct value *value,
			   uint32_t position);
void place_hold(struct desc_writer *writer, struct place *place, const struct value *value,
		uint32_t position);
/* Where a value is that is being read. */
struct place *place_find(struct desc_writer *writer, const struct value *value);
/* Gives a param its place, and lists its weight. */
void place_param(struct desc_writer *writer, const struct value *param);
bool name_suits_file(const struct desc_writer *writer, const char *name);
void place_mention(struct out_block *block, struct place *place, bool is_write);

/* write_op.c */

void desc_write_nodes(struct desc_writer *writer, struct out_block *into,
		      const struct block *block);
/* The node's op as it was read, to be changed at will; NULL if there is none. */
Paddle__Op *desc_old_op(struct desc_writer *writer, const struct node *node);
/* Appends an op to the block. It starts as `old`, which may be NULL, with its slots emptied. */
Paddle__Op *desc_add_op(struct desc_writer *writer, struct out_block *into, const char *type,
			const Paddle__Op *old);
/* These add the slot if the op lacks it. */
Paddle__Slot *desc_input_slot(struct desc_writer *writer, Paddle__Op *op, const char *name);
Paddle__Slot *desc_output_slot(struct desc_writer *writer, Paddle__Op *op, const char *name);
void desc_slot_add(struct desc_writer *writer, Paddle__Slot *slot, const char *variable);
void desc_op_reads(struct desc_writer *writer, struct out_block *into, Paddle__Op *op,
		   const char *slot, struct place *place);
void desc_op_writes(struct desc_writer *writer, struct out_block *into, Paddle__Op *op,
		    const char *slot, struct place *place);
void desc_write_copy(struct desc_writer *writer, struct out_block *into, struct place *from,
		     struct place *to);

/* write_attr.c */

/* Gives the op the node's attributes, but for blocks, in the place of its old ones. */
void desc_write_attrs(struct desc_writer *writer, const struct node *node, Paddle__Op *op);
/* The op's attribute of this name, made if need be, without a value. */
Paddle__Attr *desc_set_attr(struct desc_writer *writer, Paddle__Op *op, const char *name,
			    enum desc_attr_kind kind);
void desc_set_int(struct desc_writer *writer, Paddle__Op *op, const char *name, int32_t number);
void desc_set_bool(struct desc_writer *writer, Paddle__Op *op, const char *name, bool truth);
void desc_set_block(struct desc_writer *writer, Paddle__Op *op, const char *name,
		    const struct out_block *block);

/* write_control.c */

void desc_write_loop(struct desc_writer *writer, struct out_block *into, const struct node *node);
void desc_write_branch(struct desc_writer *writer, struct out_block *into, const struct node *node);
/* Those of an op whose meaning we do not know. */
void desc_write_other_blocks(struct desc_writer *writer, struct out_block *into,
			     const struct node *node, Paddle__Op *op);

/* write_engine.c */

void desc_write_engine(struct desc_writer *writer, struct out_block *into,
		       const struct node *engine);
/* Once the places are declared: the block once more, with all variables that its ops name. */
void desc_write_subgraph(struct desc_writer *writer, const struct out_block *block);

/* write_variables.c */

void desc_recall_program(struct desc_writer *writer);
/* Once every op is there: declares the places, and lists the outer ones of each block. */
void desc_declare_places(struct desc_writer *writer);

/* Makes room for one more pointer in a list that only this has made or lengthened. */
static inline void *grown_by_one(struct arena *arena, void *list, size_t count)
{
	if (count & (count - 1))
		return list;
	void **longer = arena_new(arena, void *, MAX(2 * count, 1));

	return count ? memcpy(longer, list, count * sizeof(void *)) : longer;
}
