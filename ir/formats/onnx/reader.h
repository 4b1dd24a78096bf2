/* What the parts of the ONNX reader share. Each copies what it keeps into the graph's arena. */
#pragma once

#include "ir/formats/name_table.h"
#include "ir/formats/onnx/codes.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "onnx.pb-c.h"

struct reader {
	struct graph *graph;
	struct arena *arena;
	const struct data_file *file;
	GHashTable *data_files; /* by the location that the model gives */
	GError *error;          /* the first limit that was passed; reading stops soon after */

	/* Neighbours mostly share a scope, so the last one is kept with the text it came from. */
	GString *scope_source, *scope_path;
	const struct scope *scope;
};

/* The names that a block defines. */
struct names {
	struct block *block;
	struct name_table *values;
	struct names *outer;
	int depth;
	bool out_of_order;
};

static inline const char *or_empty(const char *text)
{
	return text ? text : "";
}

#define reader_refuse(reader, ...) keep_first_error(&(reader)->error, __VA_ARGS__)

const struct property *read_properties(struct reader *reader, Onnx__Property **protos,
				       size_t count);

/* How a message differs from the one that a save would make of what we take from it. */
struct oddities {
	uint32_t omitted;               /* see struct notes */
	const ProtobufCMessage *strays; /* with fields that are blank or have no effect; or NULL */
};

static inline uint32_t omitted_unless(bool present, uint32_t field)
{
	return present ? 0 : 1U << field;
}

static inline char *if_blank(char *text)
{
	return text && !*text ? text : NULL;
}

/* NULL if there is nothing to keep. */
const struct notes *read_notes(struct reader *reader, const ProtobufCMessage *message,
			       const ProtobufCBinaryData *doc, Onnx__Property **properties,
			       size_t n_properties, struct oddities oddities);
#define READ_NOTES(reader, proto, ...)                                                             \
	read_notes(reader, &(proto)->base, (proto)->has_doc ? &(proto)->doc : NULL,                \
		   (proto)->properties, (proto)->n_properties, (struct oddities){ __VA_ARGS__ })

const struct type *read_type(struct reader *reader, const Onnx__Type *proto);
struct declaration *read_declaration(struct reader *reader, const Onnx__ValueInfo *proto);
const struct blob *read_blobs(struct reader *reader, const ProtobufCBinaryData *items,
			      size_t count);
const struct tensor *read_tensor(struct reader *reader, const Onnx__Tensor *proto);
const struct tensor *read_sparse_tensor(struct reader *reader, const Onnx__SparseTensor *proto);
/* `owner` is NULL for a function's default. */
struct attr read_attr(struct reader *reader, const Onnx__Attr *proto, struct node *owner,
		      struct names *names);
struct block *read_block(struct reader *reader, const Onnx__Graph *proto, struct node *owner,
			 struct names *outer);
const struct scope *read_scope(struct reader *reader, const struct node *node);
