#include "views/drawing/scene.h"

#include "ir/graph/error.h"
#include "ir/graph/journal.h"
#include "ir/graph/neighbours.h"
#include "views/drawing/pieces.h"
#include "views/drawing/scenes/folds.h"
#include "views/drawing/scenes/near.h"

enum {
	NEAR_NODES = 48,
	NEAR_BOXES = 80,
	CORE_PERCENT = 55, /* the nearest of those nodes, among which the cursor moves freely */
	EASY_BOXES = 80,   /* with more, folds away from the cursor close */
	USUAL_WIDTH = 80,
	MAX_TUCKED_DEPTH = 16,
};

/* A canvas with all that it was made from. */
struct drawing {
	struct outline *own_outline; /* NULL if it is the scene's */
	const struct outline *outline;
	GArray *pieces;
	struct picture *picture;
	struct canvas *canvas;
	GHashTable *rim; /* the nodes that are too near a cut for the cursor to rest on */
};

struct scene {
	struct graph *graph;
	struct shapes *shapes;
	enum scene_mode mode;
	struct canvas_look look;
	int width;
	const struct profile *profile;

	GArray *marked;      /* struct marked_node */
	GArray *marks;       /* the same, as a byte for each node id */
	GHashTable *removed; /* see struct marking */

	/* Of the whole model. They are made when SCENE_SCOPES first needs them. */
	struct outline *outline;
	struct reach *reaches;
	struct folds *folds;
	struct outline *retired;   /* an earlier one that the drawing still refers to */
	const struct node *opened; /* within the fold that was opened since the last drawing */

	struct drawing drawing;
	struct spot cursor;
	bool is_stale, outline_is_stale, highlights_are_stale;
};

static void drawing_clear(struct drawing *drawing)
{
	g_clear_pointer(&drawing->canvas, canvas_free);
	g_clear_pointer(&drawing->picture, picture_free);
	g_clear_pointer(&drawing->pieces, g_array_unref);
	g_clear_pointer(&drawing->rim, g_hash_table_unref);
	g_clear_pointer(&drawing->own_outline, outline_free);
	drawing->outline = NULL;
}

static void on_edit(const struct edit *edit, void *data)
{
	struct scene *scene = data;

	scene->is_stale = scene->outline_is_stale = true;
}

struct scene *scene_new(struct graph *graph, struct shapes *shapes)
{
	struct scene *scene = g_new(struct scene, 1);

	*scene = (struct scene){
		graph,
		shapes,
		SCENE_NEAR,
		{ DETAIL_NORMAL },
		.width = USUAL_WIDTH,
		.marked = g_array_new(false, false, sizeof(struct marked_node)),
		.marks = g_array_new(false, true, sizeof(uint8_t)),
		.removed =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.is_stale = true,
		.outline_is_stale = true,
	};
	journal_observe(graph, on_edit, scene);
	return scene;
}

void scene_free(struct scene *scene)
{
	journal_unobserve(scene->graph, on_edit, scene);
	drawing_clear(&scene->drawing);
	g_clear_pointer(&scene->folds, folds_free);
	g_clear_pointer(&scene->outline, outline_free);
	g_clear_pointer(&scene->retired, outline_free);
	g_free(scene->reaches);
	g_array_unref(scene->marked);
	g_array_unref(scene->marks);
	g_hash_table_unref(scene->removed);
	g_free(scene);
}

/*
 * Once a drawing has had to be narrowed, the next ones are too, so that they look alike. A change
 * that the user asks for starts afresh.
 */
static void start_afresh(struct scene *scene)
{
	scene->look.abreast = 0;
	scene->is_stale = true;
}

void scene_set_mode(struct scene *scene, enum scene_mode mode)
{
	if (mode != scene->mode)
		start_afresh(scene);
	scene->mode = mode;
}

void scene_set_look(struct scene *scene, struct canvas_look look)
{
	if (look.detail == scene->look.detail && look.unicode == scene->look.unicode)
		return;
	scene->look = look;
	start_afresh(scene);
}

void scene_set_width(struct scene *scene, int columns)
{
	if (columns != scene->width)
		start_afresh(scene);
	scene->width = columns;
}

void scene_set_profile(struct scene *scene, const struct profile *profile)
{
	scene->profile = profile;
}

void scene_refresh(struct scene *scene)
{
	scene->is_stale = true;
}

static uint8_t *marks_of(struct scene *scene)
{
	return (uint8_t *)g_array_set_size(scene->marks, scene->graph->nodes->len + 1)->data;
}

static void list_removed(struct scene *scene, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_in + node->n_out; i++) {
		struct value *value = i < node->n_in ? node->in[i] : node->out[i - node->n_in];
		GPtrArray *nodes = g_hash_table_lookup(scene->removed, value);

		if (!nodes) {
			nodes = g_ptr_array_new();
			g_hash_table_insert(scene->removed, value, nodes);
		}
		g_ptr_array_add(nodes, (void *)node);
	}
}

static bool are_highlights(const struct marked_node *marks, size_t from, size_t count)
{
	while (from < count && marks[from].mark == MARK_HIGHLIGHTED)
		from++;
	return from == count;
}

void scene_set_marks(struct scene *scene, const struct marked_node *marks, size_t count)
{
	const struct marked_node *old = (void *)scene->marked->data;
	uint8_t *by_id = marks_of(scene);
	size_t same = 0;

	while (same < MIN(count, scene->marked->len) && old[same].node == marks[same].node &&
	       old[same].mark == marks[same].mark)
		same++;
	if (same == count && same == scene->marked->len)
		return;
	scene->outline_is_stale |= !are_highlights(old, same, scene->marked->len) ||
				   !are_highlights(marks, same, count);
	for (guint i = 0; i < scene->marked->len; i++)
		by_id[old[i].node->id] = MARK_NONE;
	g_array_append_vals(g_array_set_size(scene->marked, 0), marks, count);
	g_hash_table_remove_all(scene->removed);
	for (size_t i = 0; i < count; i++) {
		if (marks[i].node->op == OP_RETURN)
			continue;
		by_id[marks[i].node->id] = marks[i].mark;
		if (marks[i].mark == MARK_REMOVED)
			list_removed(scene, marks[i].node);
	}
	scene->is_stale = scene->highlights_are_stale = true;
}

static const struct node *drawn_user(const struct outline *outline, const struct value *value)
{
	const struct node *first = NULL;

	for_each_use (use, value)
		if (use->node->op != OP_RETURN && (!outline || outline_draws(outline, use->node)) &&
		    (!first || use->node->id < first->id))
			first = use->node;
	return first;
}

/* The part of the node, or of the first user that it is tucked into. */
static const struct part *leaf_of(const struct outline *outline, const struct node *node)
{
	for (int depth = 0; node && depth < MAX_TUCKED_DEPTH; depth++) {
		const struct value *result = node_output(node, 0);

		if (outline_leaf(outline, node) || !outline_draws(outline, node) || !result)
			break;
		node = drawn_user(outline, result);
	}
	return outline_leaf(outline, node);
}

/* The node that the spot is on or next to; may be NULL. */
static const struct node *node_at(struct spot spot, const struct outline *outline)
{
	if (spot.node || !spot.value)
		return spot.node;
	return spot.value->producer ? spot.value->producer : drawn_user(outline, spot.value);
}

static const struct box *find(const struct drawing *drawing, struct spot spot)
{
	if (!drawing->outline)
		return NULL;
	const struct box *terminal =
		spot.node ? NULL : g_hash_table_lookup(drawing->picture->terminals, spot.value);
	const struct part *leaf =
		terminal ? NULL : leaf_of(drawing->outline, node_at(spot, drawing->outline));

	return leaf ? drawing->picture->boxes->pdata[piece_index(drawing->pieces, leaf)] : terminal;
}

static struct picture_request request_for(const struct scene *scene, uint32_t limit)
{
	return (struct picture_request){ .shapes = scene->shapes,
					 .limit = limit,
					 .for_canvas = true,
					 .skips_tallies = scene->look.detail < DETAIL_FULL,
					 .profile = scene->profile };
}

/* Only the blocks around the cursor are open. */
static void append_near_pieces(GArray *pieces, const struct part *parent)
{
	for (const struct part *part = parent->first; part; part = part->next) {
		struct piece piece = { part, part, 1, part->n_nodes, part->marks };

		if (part->kind == PART_BLOCK)
			append_near_pieces(pieces, part);
		else
			g_array_append_val(pieces, piece);
	}
}

static int by_id(const void *a, const void *b)
{
	const struct node *first = *(struct node *const *)a, *second = *(struct node *const *)b;

	return (first->id > second->id) - (first->id < second->id);
}

static struct drawing draw_near(struct scene *scene, struct spot cursor)
{
	struct picture_request request = request_for(scene, NEAR_BOXES);
	struct marking marking = { marks_of(scene), scene->removed };
	const struct node *centre = node_at(cursor, NULL);
	const struct value *loose =
		cursor.node || !cursor.value || cursor.value->producer ? NULL : cursor.value;
	struct drawing drawing = { 0 };

	for (guint limit = NEAR_NODES; !drawing.picture && !interrupted;
	     limit = MAX(limit * 3 / 4, 1)) {
		g_autoptr(GPtrArray) nodes =
			centre ? nodes_near(centre, &marking, limit) : g_ptr_array_new();

		drawing_clear(&drawing);
		drawing.rim = g_hash_table_new(NULL, NULL);
		for (guint i = limit * CORE_PERCENT / 100 + 1; nodes->len == limit && i < limit;
		     i++)
			g_hash_table_add(drawing.rim, nodes->pdata[i]);
		g_ptr_array_sort(nodes, by_id);
		drawing.outline = drawing.own_outline =
			outline_of_nodes(nodes, loose, marking.marks);
		drawing.pieces = g_array_new(false, false, sizeof(struct piece));
		append_near_pieces(drawing.pieces, drawing.outline->root);
		drawing.picture = picture_of_pieces(&request, drawing.outline, drawing.pieces, NULL,
						    limit > 1 ? NEAR_BOXES : 1);
	}
	return drawing;
}

/* Weights that nothing reads, such as PyTorch's counters of batches, would crowd out the folds. */
static void drop_idle_weights(struct selection *all)
{
	const struct block *model = all->graph->main;

	for (uint32_t i = 0; i < model->n_params; i++)
		if (!model->params[i]->uses)
			bitset_remove(all->values, model->params[i]->id);
}

static void make_outline(struct scene *scene)
{
	g_autoptr(Selection) all = selection_of_all(scene->graph);

	drop_idle_weights(all);
	for (guint i = 0; i < scene->marked->len; i++) {
		struct marked_node marked = g_array_index(scene->marked, struct marked_node, i);

		if (marked.mark == MARK_REMOVED && marked.node->op != OP_RETURN)
			bitset_add(all->nodes, marked.node->id);
	}
	struct outline *outline = outline_new(all, marks_of(scene), true);
	struct folds *folds = folds_new(outline, scene->folds);

	g_clear_pointer(&scene->folds, folds_free);
	if (scene->outline && scene->outline == scene->drawing.outline)
		scene->retired = scene->outline;
	else if (scene->outline)
		outline_free(scene->outline);
	g_free(scene->reaches);
	scene->outline = outline;
	scene->folds = folds;
	scene->reaches = find_reaches(outline);
}

static void update_outline(struct scene *scene)
{
	if (scene->outline_is_stale) {
		make_outline(scene);
	} else if (scene->highlights_are_stale) {
		outline_set_marks(scene->outline, marks_of(scene));
		folds_follow_marks(scene->folds);
	}
	scene->outline_is_stale = scene->highlights_are_stale = false;
}

static struct drawing draw_scopes(struct scene *scene, struct spot cursor)
{
	struct picture_request request = request_for(scene, EASY_BOXES);
	uint32_t budget = EASY_BOXES;

	update_outline(scene);
	struct drawing drawing = { .outline = scene->outline };
	const struct part *spared =
		leaf_of(scene->outline, scene->opened ? scene->opened : node_at(cursor, NULL));

	for (;;) {
		g_clear_pointer(&drawing.pieces, g_array_unref);
		drawing.pieces = folds_pieces(scene->folds);
		drawing.picture = picture_of_pieces(&request, scene->outline, drawing.pieces,
						    scene->reaches, budget);
		if (drawing.picture || interrupted)
			return drawing;
		if (folds_close_oldest(scene->folds, spared))
			continue;
		if (request.limit < MAX_CANVAS_BOXES)
			request.limit = MAX_CANVAS_BOXES;
		else if (!spared || !folds_close(scene->folds, spared))
			budget = 1;
	}
}

/* Where each box stood in the old drawing, or -1. A fold and its contents have no order. */
static int *old_columns(const struct drawing *old, const struct picture *picture)
{
	int *columns = g_new(int, picture->boxes->len + 1);

	for (guint i = 0; i < picture->boxes->len; i++) {
		const struct box *box = picture->boxes->pdata[i];
		const struct box *was = find(old, (struct spot){ box->node, box->value });

		columns[i] = was && was->kind == box->kind && was->node == box->node
				     ? old->canvas->boxes[was->index].x
				     : -1;
	}
	return columns;
}

static struct point moved(const struct drawing *old, struct spot was, const struct drawing *drawing,
			  struct spot is, bool *is_known)
{
	const struct box *before = find(old, was), *after = find(drawing, is);

	*is_known = before && after;
	if (!*is_known)
		return (struct point){ 0, 0 };
	struct rect from = old->canvas->boxes[before->index];
	struct rect to = drawing->canvas->boxes[after->index];

	return (struct point){ to.x - from.x, to.y - from.y };
}

static struct point redraw(struct scene *scene, struct spot cursor)
{
	struct drawing drawing =
		scene->mode == SCENE_NEAR ? draw_near(scene, cursor) : draw_scopes(scene, cursor);
	const struct spot anchors[][2] = { { cursor, cursor },
					   { scene->cursor, scene->cursor },
					   { scene->cursor, cursor } };
	struct point shift = { 0, 0 };
	bool is_known = false;

	if (!drawing.picture) {
		drawing_clear(&drawing);
		drawing.picture = picture_empty();
	}
	g_autofree int *columns = old_columns(&scene->drawing, drawing.picture);

	drawing.canvas = canvas_fitted(drawing.picture, &scene->look, columns, scene->width);
	for (size_t i = 0; i < G_N_ELEMENTS(anchors) && !is_known; i++)
		shift = moved(&scene->drawing, anchors[i][0], &drawing, anchors[i][1], &is_known);
	drawing_clear(&scene->drawing);
	g_clear_pointer(&scene->retired, outline_free);
	scene->drawing = drawing;
	scene->opened = NULL;
	scene->is_stale = interrupted;
	return shift;
}

static bool is_well_inside(const struct scene *scene, struct spot cursor)
{
	const struct drawing *drawing = &scene->drawing;
	const struct box *box = find(drawing, cursor);

	if (scene->mode == SCENE_SCOPES)
		return true;
	if (!box || (box->kind == BOX_FOLD && cursor.node && cursor.node != box->node))
		return false;
	return !g_hash_table_contains(drawing->rim,
				      box->node ? box->node : node_at(cursor, drawing->outline));
}

const struct box *scene_show(struct scene *scene, struct spot cursor, struct point *shift)
{
	struct point distance = { 0, 0 };

	if (!cursor.node && !cursor.value)
		cursor.node = scene->graph->main->first;
	bool has_moved = cursor.node != scene->cursor.node || cursor.value != scene->cursor.value;

	if (scene->is_stale || (has_moved && !is_well_inside(scene, cursor)))
		distance = redraw(scene, cursor);
	if (shift)
		*shift = distance;
	scene->cursor = cursor;
	return find(&scene->drawing, cursor);
}

const struct canvas *scene_canvas(const struct scene *scene)
{
	return scene->drawing.canvas;
}

const struct box *scene_find(const struct scene *scene, struct spot spot)
{
	return find(&scene->drawing, spot);
}

struct spot scene_spot(const struct scene *scene, const struct box *box)
{
	g_autoptr(GPtrArray) users = g_ptr_array_new();

	if (box->kind == BOX_FROM && box->value->producer)
		return (struct spot){ box->value->producer };
	if (box->kind == BOX_TO)
		value_users(box->value, users);
	for (guint i = 0; i < users->len; i++)
		if (!outline_draws(scene->drawing.outline, users->pdata[i]))
			return (struct spot){ users->pdata[i] };
	return (struct spot){ box->node, box->value };
}

/* The node's part in the outline of the whole model; NULL in SCENE_NEAR. */
static const struct part *scope_leaf(struct scene *scene, const struct node *node)
{
	if (scene->mode != SCENE_SCOPES)
		return NULL;
	update_outline(scene);
	return leaf_of(scene->outline, node);
}

static bool open_around(struct scene *scene, const struct node *node)
{
	const struct part *leaf = scope_leaf(scene, node);

	if (!leaf || !folds_open(scene->folds, leaf))
		return false;
	scene->opened = node;
	return scene->is_stale = true;
}

bool scene_open(struct scene *scene, const struct box *box)
{
	return open_around(scene, box->node);
}

bool scene_close(struct scene *scene, const struct box *box)
{
	const struct part *leaf = scope_leaf(scene, box->node);

	if (!leaf || !folds_close(scene->folds, leaf))
		return false;
	return scene->is_stale = true;
}

bool scene_reveal(struct scene *scene, const struct node *node)
{
	bool has_opened = false;

	while (open_around(scene, node))
		has_opened = true;
	return has_opened;
}
