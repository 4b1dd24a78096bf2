/* Encodes a graph as an ONNX model and, if some weights are external, a file of those. */
#pragma once

#include "ir/formats/draft.h"
#include "ir/formats/save.h"

typedef struct writer Writer;

/* Decides where each weight goes. Adds to `remarks` what the user should know. */
struct writer *onnx_writer_new(const struct graph *graph, struct shapes *shapes,
			       struct save_options options, GPtrArray *remarks, GError **err);
void onnx_writer_free(struct writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, onnx_writer_free)

bool onnx_has_data(const struct writer *writer);
/* The set of file names that references to unreadable weights still hold. */
GHashTable *onnx_kept_locations(const struct writer *writer);

/* `location` names the data file; NULL if there is none. Errors in writing stay in the draft. */
bool onnx_write_model(struct writer *writer, const char *location, struct draft *draft,
		      GError **err);
bool onnx_write_data(struct writer *writer, struct draft *draft, GError **err);
