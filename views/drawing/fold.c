/*
 * Starts with everything in one piece and opens pieces while they fit: first those that hide a
 * mark, then whole levels, so that like modules look alike. A piece that would be most of a
 * nearly empty picture, and is too long to open, is cut into runs.
 */
#include "views/drawing/fold.h"

enum {
	RUNS_SHARE = 6, /* runs all look the same, so they get only this fraction of the budget */
	FEW_RUNS = 8,
	FEW_PARTS = 10,
};

/* Whether `part` joins the run before it. */
typedef bool (*run_rule)(const struct piece *run, const struct part *part, uint32_t length);

static bool join_to_length(const struct piece *run, const struct part *part, uint32_t length)
{
	return run->n_parts < length;
}

static bool join_unmarked(const struct piece *run, const struct part *part, uint32_t length)
{
	return !run->marks && !part->marks;
}

static bool join_nodes(const struct piece *run, const struct part *part, uint32_t length)
{
	return run->last->kind == PART_NODE && part->kind == PART_NODE;
}

/* The parts that show once the piece is opened. */
static struct piece inside(const struct piece *piece)
{
	const struct part *part = piece->first;

	if (piece->n_parts > 1 || part->kind == PART_NODE)
		return *piece;
	return (struct piece){ part->first, part->last, part->n_children };
}

/* Appends the piece's insides as runs. Gives up, with false, once there are over `most` pieces. */
static bool append_runs(GArray *pieces, const struct piece *piece, run_rule joins, uint32_t length,
			uint32_t most)
{
	struct piece parts = inside(piece), *run = NULL;

	for_each_part (part, &parts) {
		if (!run || !joins(run, part, length)) {
			if (pieces->len >= most)
				return false;
			g_array_append_val(pieces, (struct piece){ .first = part });
			run = &g_array_index(pieces, struct piece, pieces->len - 1);
		}
		run->last = part;
		run->n_parts++;
		run->n_nodes += part->n_nodes;
		run->marks |= part->marks;
	}
	return true;
}

/* Replaces one piece by runs, if there are from `least` to `most` of them. */
static bool split(GArray *pieces, guint index, run_rule joins, uint32_t length, uint32_t least,
		  uint32_t most)
{
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct piece));

	if (!append_runs(runs, &g_array_index(pieces, struct piece, index), joins, length, most) ||
	    runs->len < least)
		return false;
	g_array_remove_index(pieces, index);
	g_array_insert_vals(pieces, index, runs->data, runs->len);
	return true;
}

static void open_marked(GArray *pieces, uint32_t budget)
{
	for (guint i = 0; i < pieces->len;) {
		const struct piece *piece = &g_array_index(pieces, struct piece, i);

		if (!piece->marks || piece_is_node(piece) ||
		    !split(pieces, i, join_unmarked, 0, 1, budget - pieces->len + 1))
			i++;
	}
}

/* Opens every piece, or every one that is not a run, if all of that fits. */
static bool open_level(GArray *pieces, bool runs_too, uint32_t budget)
{
	g_autoptr(GArray) opened = g_array_new(false, false, sizeof(struct piece));
	bool changed = false;

	for (guint i = 0; i < pieces->len; i++) {
		const struct piece *piece = &g_array_index(pieces, struct piece, i);

		if (piece_is_node(piece) || (piece->n_parts > 1 && !runs_too)) {
			g_array_append_val(opened, *piece);
			continue;
		}
		if (!append_runs(opened, piece, join_to_length, 1, budget))
			return false;
		changed = true;
	}
	if (!changed || opened->len > budget)
		return false;
	g_array_append_vals(g_array_set_size(pieces, 0), opened->data, opened->len);
	return true;
}

/* The first of 1, 2, 5, 10, 20, ... that cuts `count` parts into at most `most` runs. */
static uint32_t run_length(uint32_t count, uint32_t most)
{
	uint64_t length = 1;

	for (int step = 0; length * most < count; step++)
		length = step % 3 == 1 ? length / 2 * 5 : length * 2;
	return MIN(length, count);
}

static bool open_largest(GArray *pieces, uint32_t n_nodes, uint32_t budget)
{
	uint32_t room = budget - pieces->len + 1;
	uint32_t most_runs = MIN(room, MAX(budget / RUNS_SHARE, FEW_RUNS));

	for (guint i = 0; i < pieces->len && pieces->len <= budget / 2; i++) {
		const struct piece *piece = &g_array_index(pieces, struct piece, i);
		uint32_t length = run_length(inside(piece).n_parts, most_runs);

		if (piece->n_nodes > n_nodes / 2 && !piece_is_node(piece))
			return split(pieces, i, join_to_length, 1, 1, room) ||
			       split(pieces, i, join_nodes, 0, 2, room) ||
			       split(pieces, i, join_to_length, length, 2, room);
	}
	return false;
}

/* A block of one node takes no more room open than folded. */
static void open_single(GArray *pieces)
{
	for (guint i = 0; i < pieces->len; i++) {
		const struct piece *piece = &g_array_index(pieces, struct piece, i);

		if (!piece_is_node(piece) && inside(piece).n_parts == 1)
			split(pieces, i, join_to_length, 1, 1, 1);
	}
}

guint piece_index(const GArray *pieces, const struct part *leaf)
{
	guint low = 0;

	for (guint high = pieces->len; high - low > 1;) {
		guint middle = (low + high) / 2;

		if (g_array_index(pieces, struct piece, middle).first->start <= leaf->start)
			low = middle;
		else
			high = middle;
	}
	return low;
}

struct piece piece_of_all(const struct outline *outline)
{
	const struct part *root = outline->root;

	return (struct piece){ root->first, root->last, root->n_children, root->n_nodes,
			       root->marks };
}

/* Many loose nodes would bury the scopes between them, so those are joined first. */
GArray *piece_open(const struct piece *piece, uint32_t most)
{
	GArray *pieces = g_array_new(false, false, sizeof(struct piece));
	uint32_t length = run_length(inside(piece).n_parts, most / 2);

	g_array_append_val(pieces, *piece);
	if (!split(pieces, 0, join_to_length, 1, 1, FEW_PARTS) &&
	    !split(pieces, 0, join_nodes, 0, 2, most) &&
	    !split(pieces, 0, join_to_length, 1, 1, most))
		split(pieces, 0, join_to_length, length, 1, most);
	open_single(pieces);
	return pieces;
}

GArray *fold(const struct outline *outline, uint32_t budget)
{
	const struct part *root = outline->root;
	GArray *pieces = g_array_new(false, false, sizeof(struct piece));
	struct piece all = piece_of_all(outline);

	if (!root->first)
		return pieces;
	g_array_append_val(pieces, all);
	open_marked(pieces, budget);
	while (open_level(pieces, true, budget) || open_level(pieces, false, budget) ||
	       open_largest(pieces, root->n_nodes, budget))
		continue;
	open_single(pieces);
	return pieces;
}
