/* Saves a model, whole or not at all, in the format that the file's extension names. */
#pragma once

#include "ir/engines/engines.h"
#include "ir/shapes/shapes.h"

enum weights_place {
	WEIGHTS_AS_LOADED, /* but external if the model would be too large */
	WEIGHTS_EXTERNAL,
	WEIGHTS_INLINE,
};

struct save_options {
	enum weights_place weights;
	bool with_shapes;        /* declare what inference knows of every value */
	bool owns_folder;        /* it is made for this model alone */
	struct engines *engines; /* for TorchScript, which libtorch writes */
	/* A finished file for the same folder, which takes its place only with the model; or NULL.
	 */
	struct draft *companion;
};

typedef struct saved {
	uint64_t bytes;     /* of both files */
	char *data_file;    /* NULL if none was written */
	GPtrArray *remarks; /* strings: what the user should know */
} Saved;

void saved_clear(struct saved *saved);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Saved, saved_clear)

/* `shapes` is the graph's analysis, or NULL to make one. `saved` may be NULL, or else all zero. */
bool graph_save(struct graph *graph, struct shapes *shapes, const char *path,
		struct save_options options, struct saved *saved, GError **err);
