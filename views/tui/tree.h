/* The model as the outline lists it: inputs, scopes and nodes, outputs, weights. */
#pragma once

#include "views/tui/survey.h"

enum entry_kind {
	ENTRY_ROOT,
	ENTRY_GROUP, /* of values, or of constants */
	ENTRY_SCOPE,
	ENTRY_BLOCK,
	ENTRY_NODE,
	ENTRY_VALUE,
};

struct entry {
	enum entry_kind kind;
	uint32_t depth, n_nodes;
	const char *label; /* NULL for a node or a value, which has its own name */
	union {
		const void *subject; /* it stays the same when the tree is made anew */
		const struct scope *scope;
		const struct block *block;
		const struct node *node;
		const struct value *value;
	};
	struct entry *parent, *first, *last, *previous, *next;
	struct figures figures; /* with all within it */
};

typedef struct tree {
	struct arena arena;
	struct entry *root;
	GPtrArray *entries; /* a parent comes before its children */
	GPtrArray *of_nodes;
	GHashTable *of_values;
} Tree;

/* A Constant, or another name for a weight. Exporters scatter these everywhere. */
bool node_is_mere_constant(const struct node *node);

/* NULL if it is interrupted. */
struct tree *tree_new(const struct graph *graph);
void tree_free(struct tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

/* `costs` is by node id. */
void tree_add_costs(struct tree *tree, const struct figures *costs);
/* NULL for what came after the tree was made. */
struct entry *tree_find(const struct tree *tree, struct spot spot);
/* The entry's own, or that of the first within it. */
struct spot entry_spot(const struct entry *entry);
