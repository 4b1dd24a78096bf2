/* Chooses which parts of an outline share a box. */
#pragma once

#include "views/drawing/outline.h"

/* One part, or a run of siblings. */
struct piece {
	const struct part *first, *last;
	uint32_t n_parts, n_nodes;
	unsigned marks;
};

#define for_each_part(each, piece)                                                                 \
	for (const struct part *each = (piece)->first; each != (piece)->last->next;                \
	     each = each->next)

static inline bool piece_is_node(const struct piece *piece)
{
	return piece->n_parts == 1 && piece->first->kind == PART_NODE;
}

/* The piece that holds a node's part, among pieces that hold each node once and in order. */
guint piece_index(const GArray *pieces, const struct part *leaf);

/* One piece with all of an outline that is not empty. */
struct piece piece_of_all(const struct outline *outline);
/* What shows once a piece is opened: its parts, or a few runs if it has over `most`. */
GArray *piece_open(const struct piece *piece, uint32_t most);

/* At most `budget` pieces, which is at least 1, that hold each node once. Free the array. */
GArray *fold(const struct outline *outline, uint32_t budget);
