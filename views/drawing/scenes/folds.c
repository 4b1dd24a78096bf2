#include "views/drawing/scenes/folds.h"

enum {
	MAX_CHILDREN = 24, /* a fold with more opens into runs */
	FEW_PIECES = 8,    /* a first picture with fewer has its largest fold opened */
};

struct fold {
	struct piece piece;
	struct fold *parent;
	struct fold *children; /* made when it first opens */
	guint n_children, depth;
	bool is_open;
};

struct folds {
	struct arena arena;
	struct fold root;
	GPtrArray *open; /* all but the root, the oldest first; so a parent precedes its children */
};

static bool holds(const struct fold *fold, const struct part *leaf)
{
	return leaf && leaf->start >= fold->piece.first->start &&
	       leaf->start < fold->piece.last->end;
}

/* The closed fold, or the single node, that shows for the leaf. */
static struct fold *showing(struct fold *fold, const struct part *leaf)
{
	while (fold->is_open)
		for (fold = fold->children; !holds(fold, leaf);)
			fold++;
	return fold;
}

static bool open_fold(struct folds *folds, struct fold *fold)
{
	if (fold->parent && piece_is_node(&fold->piece))
		return false;
	if (!fold->children) {
		g_autoptr(GArray) pieces = piece_open(&fold->piece, MAX_CHILDREN);

		fold->n_children = pieces->len;
		fold->children = arena_new(&folds->arena, struct fold, pieces->len);
		for (guint i = 0; i < pieces->len; i++)
			fold->children[i] = (struct fold){ g_array_index(pieces, struct piece, i),
							   fold, .depth = fold->depth + 1 };
	}
	fold->is_open = true;
	if (fold->parent)
		g_ptr_array_add(folds->open, fold);
	return true;
}

static void close_fold(struct folds *folds, struct fold *fold)
{
	fold->is_open = false;
	g_ptr_array_remove(folds->open, fold);
	for (guint i = 0; i < fold->n_children; i++)
		if (fold->children[i].is_open)
			close_fold(folds, &fold->children[i]);
}

static void open_largest(struct folds *folds)
{
	guint count = folds->root.n_children;

	for (struct fold *fold = &folds->root; count < FEW_PIECES; count += fold->n_children - 1) {
		struct fold *child = fold->children, *end = child + fold->n_children;

		while (child < end && child->piece.n_nodes <= folds->root.piece.n_nodes / 2)
			child++;
		if (child == end || !open_fold(folds, child))
			return;
		fold = child;
	}
}

/* A fold is known again by its depth, and by the first of its nodes that is still there. */
static void open_again(struct folds *folds, const struct outline *outline, const struct fold *old)
{
	const struct part *leaf = NULL;

	for_each_part (part, &old->piece)
		for (const struct part *was = NULL; !leaf && (was = part_next_leaf(part, was));)
			leaf = outline_leaf(outline, was->node);
	struct fold *fold = leaf ? showing(&folds->root, leaf) : NULL;

	if (fold && fold->depth <= old->depth)
		open_fold(folds, fold);
}

struct folds *folds_new(const struct outline *outline, const struct folds *before)
{
	struct folds *folds = g_new0(struct folds, 1);

	folds->open = g_ptr_array_new();
	if (!outline->root->first)
		return folds;
	folds->root.piece = piece_of_all(outline);
	open_fold(folds, &folds->root);
	if (!before)
		open_largest(folds);
	for (guint i = 0; before && i < before->open->len; i++)
		open_again(folds, outline, before->open->pdata[i]);
	return folds;
}

void folds_free(struct folds *folds)
{
	g_ptr_array_unref(folds->open);
	arena_clear(&folds->arena);
	g_free(folds);
}

static void gather_marks(struct fold *fold)
{
	for (struct fold *child = fold->children;
	     child && child < fold->children + fold->n_children; child++) {
		child->piece.marks = 0;
		for_each_part (part, &child->piece)
			child->piece.marks |= part->marks;
		gather_marks(child);
	}
}

void folds_follow_marks(struct folds *folds)
{
	gather_marks(&folds->root);
}

static void append_pieces(GArray *pieces, const struct fold *fold)
{
	for (guint i = 0; i < fold->n_children; i++)
		if (fold->children[i].is_open)
			append_pieces(pieces, &fold->children[i]);
		else
			g_array_append_val(pieces, fold->children[i].piece);
}

GArray *folds_pieces(const struct folds *folds)
{
	GArray *pieces = g_array_new(false, false, sizeof(struct piece));

	append_pieces(pieces, &folds->root);
	return pieces;
}

bool folds_open(struct folds *folds, const struct part *leaf)
{
	return open_fold(folds, showing(&folds->root, leaf));
}

bool folds_close(struct folds *folds, const struct part *leaf)
{
	struct fold *around = showing(&folds->root, leaf)->parent;

	if (around->parent)
		close_fold(folds, around);
	return around->parent;
}

bool folds_close_oldest(struct folds *folds, const struct part *spared)
{
	for (guint i = 0; i < folds->open->len; i++) {
		if (!holds(folds->open->pdata[i], spared)) {
			close_fold(folds, folds->open->pdata[i]);
			return true;
		}
	}
	return false;
}
