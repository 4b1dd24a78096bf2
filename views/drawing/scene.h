/*
 * The drawing for a cursor that walks a graph of any size. It is kept while the cursor is well
 * inside it, and it follows the graph's journal.
 */
#pragma once

#include "views/drawing/canvas.h"

enum scene_mode {
	SCENE_NEAR,   /* the nodes around the cursor in its block, and stubs for what is cut off */
	SCENE_SCOPES, /* the whole model, with scopes, blocks and runs of nodes folded into boxes */
};

/*
 * Where a cursor stands: on a node, which may be detached if it is marked, or else on a value. A
 * value is a model's or block's input, a weight, a dangling name, or one of the model's outputs.
 */
struct spot {
	const struct node *node;
	const struct value *value;
};

struct marked_node {
	const struct node *node;
	enum mark mark;
};

typedef struct scene Scene;

/* In SCENE_NEAR, at DETAIL_NORMAL, in ASCII. The graph and the analysis must outlive it. */
struct scene *scene_new(struct graph *graph, struct shapes *shapes);
void scene_free(struct scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

/* These take effect at the next scene_show. Setting what is already set costs nothing. */
void scene_set_mode(struct scene *scene, enum scene_mode mode);
void scene_set_look(struct scene *scene, struct canvas_look look);
/*
 * Of the pane; at first 80. It decides how many boxes stand side by side, whatever the look says.
 */
void scene_set_width(struct scene *scene, int columns);
/* Replaces all marks. A detached node with MARK_REMOVED is drawn where it was. */
void scene_set_marks(struct scene *scene, const struct marked_node *marks, size_t count);
/* To colour by, from the next new drawing on. It may be NULL. */
void scene_set_profile(struct scene *scene, const struct profile *profile);
/* For when the facts have changed with no edit to the graph. */
void scene_refresh(struct scene *scene);

/*
 * Brings the drawing up to date, and gives the box that holds the cursor: its own, the user that
 * a constant is tucked into, or a fold. NULL if there is none, as in an empty graph. Earlier boxes,
 * pictures and canvases are then no longer valid. An empty spot stands for the first node.
 *
 * If the drawing is a new one, `shift` says how far the cursor's box has moved on the canvas, or
 * else the box of the cursor before. Add it to the pan, and that box stays put on the screen.
 */
const struct box *scene_show(struct scene *scene, struct spot cursor, struct point *shift);
/* Never NULL after scene_show. Its `picture` has the boxes and edges. */
const struct canvas *scene_canvas(const struct scene *scene);
/* The box that holds the spot in the present drawing, or NULL. A stub holds no node. */
const struct box *scene_find(const struct scene *scene, struct spot spot);
/* Where a cursor goes that moves to the box: for a stub, a node beyond the cut. */
struct spot scene_spot(const struct scene *scene, const struct box *box);

/*
 * In SCENE_SCOPES these open a fold by one level, close the innermost open part around a box, and
 * open all that hides a node. False if there is nothing to do. What lies far from the cursor
 * closes by itself when the drawing grows too large. In SCENE_NEAR a node with blocks is a fold
 * whose `node` is that node, and it is entered by putting the cursor on a node within.
 */
bool scene_open(struct scene *scene, const struct box *box);
bool scene_close(struct scene *scene, const struct box *box);
bool scene_reveal(struct scene *scene, const struct node *node);
