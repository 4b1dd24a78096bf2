/* The nodes of a picture as a tree of scopes and blocks, which folding then cuts through. */
#pragma once

#include "views/drawing/id_map.h"
#include "views/drawing/picture.h"

enum part_kind {
	PART_NODE,
	PART_ROOT,
	PART_SCOPE,
	PART_OWNER, /* a node's blocks, then the node itself */
	PART_BLOCK,
};

struct part {
	enum part_kind kind;
	unsigned marks;               /* of all within it */
	uint32_t n_nodes, n_children; /* tucked nodes count as nodes, but are no children */
	uint32_t start, end;          /* its nodes' parts are those of `leaves` between these */
	union {
		const struct node *node; /* of PART_NODE and PART_OWNER */
		const struct scope *scope;
		const struct block *block;
	};
	struct part *parent, *first, *last, *next;
};

typedef struct outline {
	struct arena arena;
	struct part *root;
	GPtrArray *nodes;      /* those that have a part, in program order; detached ones last */
	GPtrArray *leaves;     /* their parts, in the tree's order */
	GPtrArray *loose;      /* the chosen values that no node makes or tucks in */
	struct id_map parts;   /* by node id; NULL for a node that is tucked in or left out */
	struct id_map drawn;   /* those nodes, and the tucked ones */
	struct id_map read;    /* the values that any of these reads */
	GHashTable *old_nodes; /* from a value to the detached node that made it */
	uint32_t max_reuses;
} Outline;

/*
 * For a canvas, a scope takes in the strays: nodes without a scope in its midst, as exporters leave
 * an If. Left outside, they would form a cycle with the scope's box.
 */
struct outline *outline_new(const struct selection *selection, const uint8_t *marks,
			    bool for_canvas);
/*
 * Of nodes in program order, and without their scopes. It does not look at the rest of the graph.
 */
struct outline *outline_of_nodes(const GPtrArray *nodes, const struct value *loose,
				 const uint8_t *marks);
/* The parts stay as they are, so a node that is tucked in shows no mark. */
void outline_set_marks(struct outline *outline, const uint8_t *marks);
void outline_free(struct outline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outline, outline_free)

static inline const struct part *outline_leaf(const struct outline *outline,
					      const struct node *node)
{
	return node ? id_map_get(&outline->parts, node->id) : NULL;
}

static inline bool outline_draws(const struct outline *outline, const struct node *node)
{
	return id_map_get(&outline->drawn, node->id);
}

static inline bool outline_reads(const struct outline *outline, const struct value *value)
{
	return id_map_get(&outline->read, value->id);
}

/* The node that makes the value for this reader, which may be detached; NULL if none does. */
const struct node *outline_producer(const struct outline *outline, const struct value *value,
				    const struct node *reader);
/* The weight or Constant's result that the reader shows as a row for this input; otherwise NULL. */
const struct value *outline_tucked(const struct outline *outline, const struct value *value,
				   const struct node *reader);

/* The next node's part within `top`: the first for NULL, and NULL after the last. */
const struct part *part_next_leaf(const struct part *top, const struct part *leaf);
