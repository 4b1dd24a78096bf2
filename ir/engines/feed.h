/* The data that a run starts from. */
#pragma once

#include "ir/graph/graph.h"

typedef struct feed {
	struct arena arena;
	GPtrArray *files; /* struct data_file, which its tensors may lie in */
	uint32_t count;
	const struct value **inputs; /* those of the model that the user feeds, in order */
	struct literal *data;        /* for each of them */
	uint64_t seed;
	GHashTable *sizes;  /* the name of each of the inputs' symbols -> its int64_t here */
	GPtrArray *remarks; /* strings: what the user should know */
} Feed;

void feed_free(struct feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_free)
