/* What the parts of the ONNX writer share. Each runs once to measure and once more to write. */
#pragma once

#include "ir/formats/encoder.h"
#include "ir/formats/onnx/codes.h"
#include "ir/formats/onnx/write.h"

struct writer {
	const struct graph *graph;
	struct shapes *shapes;
	struct save_options options;
	struct encoder encoder;
	bool is_edited;
	int64_t ir_version; /* the graph's, unless its groups need a later one */

	/* Weights. */
	bool was_external;    /* some were, as loaded */
	const char *location; /* of the data file */
	GPtrArray *external;  /* struct placed_tensor, in the data file's order */
	GHashTable *placed;   /* the same, as a set */
	uint64_t data_size;
	GHashTable *kept_locations;
	const struct tensor *first_kept;

	/* Declarations. */
	bool sizes_are_stale;
	GHashTable *value_infos;       /* block -> array of struct spare_declaration */
	bool *is_listed;               /* by value id: whether it is among its block's inputs */
	GHashTable *names;             /* of all values; NULL until needed */
	const struct value *shapeless; /* an output of the model whose rank is unknown */

	/* Types. */
	GHashTable *spellings; /* a symbol's name -> that in the file, where that differs */
	struct arena scratch;
	GString *text;
};

/* write.c */

struct writer *writer_new(const struct graph *graph, struct shapes *shapes,
			  struct save_options options);
void write_node(struct writer *writer, struct message *outer, uint32_t field,
		const struct node *node);
void write_names(struct message *message, uint32_t field, struct value *const *values,
		 uint32_t count);
void write_opsets(struct message *outer, uint32_t field, const struct opset *opsets,
		  uint32_t count);
void write_function(struct writer *writer, struct message *model, const struct function *function);
void write_doc(struct message *message, uint32_t field, const struct notes *notes);
void write_property(struct message *message, uint32_t field, const struct property *property);
void write_properties(struct message *message, uint32_t field, const struct notes *notes);
/* For an object that was made anew from one of the file's, whose encoding no longer applies. */
const struct notes *notes_in_words(const struct notes *notes, struct notes *copy);

/* write_engine.c */

void write_engine_call(struct message *outer, uint32_t field, const struct node *engine);
void write_engine_function(struct writer *writer, struct message *model, const struct node *engine);

/* write_tensor.c */

void weights_init(struct writer *writer);
void weights_clear(struct writer *writer);
/* `name` may be NULL. Only a weight may move to the data file: other tools look for no more. */
void write_tensor(struct writer *writer, struct message *outer, uint32_t field,
		  const struct tensor *tensor, const char *name, bool is_weight);

/* write_declarations.c */

void declarations_init(struct writer *writer);
void declarations_clear(struct writer *writer);
void write_inputs(struct writer *writer, struct message *graph, const struct block *block);
void write_outputs(struct writer *writer, struct message *graph, const struct block *block);
void write_value_infos(struct writer *writer, struct message *outer, uint32_t field,
		       const struct block *block);

/* write_type.c */

/* What becomes of a declared type. Bound symbols always become numbers. */
enum retyping {
	RETYPE_NOTHING,
	RETYPE_UNNAMED, /* dynamic dimensions without a name get that of their symbol */
	RETYPE_KNOWN,   /* what inference knows takes the place of what is declared */
	RETYPE_ALL,     /* and the sizes that it does not know are dropped */
};

void types_init(struct writer *writer);
void types_clear(struct writer *writer);
/* Whether a type made of this fact alone would be a valid one. */
bool fact_is_declarable(const struct fact *fact);
/* `type` may be NULL, and so may `value` if the type is to stay. */
void write_type(struct writer *writer, struct message *outer, uint32_t field,
		const struct type *type, const struct value *value, enum retyping retyping);
