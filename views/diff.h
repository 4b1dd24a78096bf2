/* How two graphs differ, line by line. */
#pragma once

#include "ir/graph/graph.h"
#include "views/out.h"

/* A node, a value that no node produces, or with neither a property of the model. */
struct diff_entry {
	const struct node *node;
	const struct value *value;
	const char *before, *after; /* one is NULL for what is added or removed */
};

typedef struct diff {
	GArray *list; /* struct diff_entry */
	struct arena texts;

	/* Only between two models. */
	struct graph *other;          /* owned; what is removed lies in it */
	uint64_t renamed, uncompared; /* values; tensors whose data cannot be read */
} Diff;

struct diff *diff_new(void);
void diff_free(struct diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* What differs between two positions of the journal, in the order of ids. */
struct diff *diff_in_history(struct graph *graph, size_t from, size_t to);

/* Nodes are paired by structure, so names alone make no difference. */
struct diff *diff_of_models(const struct graph *before, const struct graph *after);

/* The lines that a diff is made of. y = Conv(x, w, strides=[2, 2]); w = parameter float32[8, 3] */
void append_node_line(GString *text, const struct node *node);
/* Adds the changes of Paddle's attributes that the line of `after` leaves out. */
const char *with_quiet_changes(struct diff *diff, const char *line, const struct node *before,
			       const struct node *after);
void append_value_line(GString *text, const struct value *value);
void append_model_line(GString *text, const struct graph *graph);

/* The first `limit` differences, and how many more there are. */
void print_diff(struct out *out, const struct diff *diff, guint limit);
/* With `added`, `removed` and `changed`, each a list. */
json_t *diff_json(const struct diff *diff);
/* All of it, with a summary. */
void view_diff(struct out *out, const struct diff *diff);
