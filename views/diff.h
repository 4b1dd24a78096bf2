/* How two graphs differ, line by line. */
#pragma once

#include "ir/graph/graph.h"
#include "views/out.h"

/* A node, a value that no node produces, or with neither a property of the model. */
struct difference {
	const struct node *node;
	const struct value *value;
	const char *before, *after; /* one is NULL for what is added or removed */
};

typedef struct diff {
	GArray *list; /* struct difference */
	struct arena texts;
} Diff;

struct diff *diff_new(void);
void diff_free(struct diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* What differs between two positions of the journal, in the order of the edits. */
struct diff *diff_in_history(struct graph *graph, size_t from, size_t to);

/* The lines that a diff is made of. y = Conv(x, w, strides=[2, 2]); w = parameter float32[8, 3] */
void append_node_line(GString *text, const struct node *node);
void append_value_line(GString *text, const struct value *value);

/* The first `limit` differences, and how many more there are. */
void print_diff(struct out *out, const struct diff *diff, guint limit);
/* With `added`, `removed` and `changed`, each a list. */
json_t *diff_json(const struct diff *diff);
