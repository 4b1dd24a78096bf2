/* Scenes are held against the graph's own uses, while a cursor walks and folds open and close. */
#include "ir/formats/open.h"
#include "ir/graph/journal.h"
#include "views/drawing/scene.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ZOO "tests/models/zoo/"

struct fixture {
	struct graph *graph;
	struct shapes *shapes;
	struct scene *scene;
};

static struct fixture open_model(const char *path, enum scene_mode mode)
{
	struct fixture f = { graph_open(path, (struct open_options){ 0 }, NULL) };

	f.shapes = shapes_new(f.graph);
	f.scene = scene_new(f.graph, f.shapes);
	scene_set_mode(f.scene, mode);
	scene_set_look(f.scene, (struct canvas_look){ DETAIL_LOW, true });
	return f;
}

static void close_model(struct fixture *f)
{
	scene_free(f->scene);
	shapes_free(f->shapes);
	graph_free(f->graph);
}

static struct node *first_of(const struct graph *graph, enum op op, int skipped)
{
	for_each_graph_node (node, graph)
		if (node->op == op && !skipped--)
			return node;
	abort();
}

static const struct picture *picture_of(const struct fixture *f)
{
	return scene_canvas(f->scene)->picture;
}

static const struct box *show(const struct fixture *f, const struct node *node)
{
	return scene_show(f->scene, (struct spot){ node }, NULL);
}

static const struct box *box_of(const struct fixture *f, const struct node *node)
{
	return node ? scene_find(f->scene, (struct spot){ node }) : NULL;
}

static bool is_joined(const struct fixture *f, const struct box *from, const struct box *to)
{
	for (guint i = 0; i < picture_of(f)->edges->len; i++) {
		const struct edge *edge = picture_of(f)->edges->pdata[i];

		if (edge->from == from && edge->to == to)
			return true;
	}
	return false;
}

static bool is_constant(const struct value *value)
{
	while (value->producer && value->producer->op == OP_IDENTITY)
		value = value->producer->in[0];
	return value->tensor || (value->producer && value->producer->op == OP_CONSTANT);
}

static void assert_every_use_is_an_edge(const struct fixture *f)
{
	for_each_graph_node (node, f->graph) {
		for (uint32_t i = 0; i < node->n_in; i++) {
			const struct value *value = node->in[i];

			if (!value || is_constant(value) || !box_of(f, node))
				continue;
			const struct box *from =
				value->producer
					? box_of(f, value->producer)
					: scene_find(f->scene, (struct spot){ NULL, value });

			assert_true(!from || from == box_of(f, node) ||
				    is_joined(f, from, box_of(f, node)));
		}
	}
}

static void a_walk_seldom_redraws_and_never_moves_the_cursor(void **state)
{
	struct fixture f = open_model(ZOO "llama-legacy.onnx", SCENE_NEAR);
	int steps = 0, redraws = 0;

	show(&f, NULL);
	for_each_graph_node (node, f.graph) {
		if (is_constant(node->out[0]))
			continue;
		const struct canvas *old = scene_canvas(f.scene);
		const struct box *was = box_of(&f, node);
		struct rect from = was ? old->boxes[was->index] : (struct rect){ 0 };
		struct point shift;
		const struct box *box = scene_show(f.scene, (struct spot){ node }, &shift);
		const struct canvas *canvas = scene_canvas(f.scene);
		struct rect to = canvas->boxes[box->index];

		assert_ptr_equal(box->node, node);
		assert_int_equal(canvas_cell(canvas, to.x, to.y)->box, box->index);
		assert_true(!was || (to.x - shift.x == from.x && to.y - shift.y == from.y));
		assert_true(canvas->picture->boxes->len <= 80);
		if (canvas != old)
			assert_every_use_is_an_edge(&f);
		steps++;
		redraws += canvas != old;
	}
	assert_in_range(redraws, 1, steps / 8);
	close_model(&f);
}

static void boxes_in_a_row_keep_the_order_that_they_had(void **state)
{
	struct fixture f = open_model(ZOO "llama-dynamo.onnx", SCENE_NEAR);

	show(&f, first_of(f.graph, OP_NEG, 0));
	guint count = picture_of(&f)->boxes->len, pairs = 0;
	g_autofree int *columns = g_new(int, count);

	for (guint i = 0; i < count; i++)
		columns[i] = i * 37 % 101;
	g_autoptr(Canvas) canvas = canvas_new(picture_of(&f), (struct canvas_look){ 0 }, columns);

	for (guint a = 0; a < count; a++) {
		for (guint b = 0; b < a; b++) {
			if (canvas->boxes[a].y != canvas->boxes[b].y)
				continue;
			assert_true((canvas->boxes[a].x < canvas->boxes[b].x) ==
				    (columns[a] < columns[b]));
			pairs++;
		}
	}
	assert_true(pairs > 10);
	close_model(&f);
}

static void a_value_with_many_users_ends_in_a_stub(void **state)
{
	struct fixture f = open_model(ZOO "swin-legacy.onnx", SCENE_NEAR);
	struct node *first = first_of(f.graph, OP_CONV, 0);
	const struct box *stub = NULL;

	for (struct node *node = first->next; node; node = node->next)
		if (node->n_in)
			edit_set_input(f.graph, node, 0, first->out[0]);
	show(&f, first);
	assert_true(picture_of(&f)->boxes->len <= 80);
	for (guint i = 0; i < picture_of(&f)->boxes->len; i++) {
		const struct box *box = picture_of(&f)->boxes->pdata[i];

		stub = box->kind == BOX_TO && box->value == first->out[0] ? box : stub;
	}
	assert_non_null(strstr(stub->lines->next->text, " more"));
	const struct node *beyond = scene_spot(f.scene, stub).node;

	assert_null(box_of(&f, beyond));
	assert_ptr_equal(beyond->in[0], first->out[0]);
	assert_non_null(show(&f, beyond));
	close_model(&f);
}

static void a_body_is_closed_until_it_is_entered(void **state)
{
	struct fixture f = open_model(ZOO "hard/fasterrcnn-legacy.onnx", SCENE_NEAR);
	const struct node *branch = first_of(f.graph, OP_IF, 0);
	const struct node *inner = node_block(branch, 1)->last;
	const struct box *box = show(&f, branch);

	assert_true(box->kind == BOX_FOLD && box->node == branch);
	box = show(&f, inner);
	assert_true(box->node == inner && box->cluster->block == inner->block);
	assert_null(box_of(&f, branch));
	assert_int_equal(show(&f, branch)->kind, BOX_FOLD);
	close_model(&f);
}

static void folds_open_and_close_around_any_node(void **state)
{
	struct fixture f = open_model(ZOO "hard/fasterrcnn-legacy.onnx", SCENE_SCOPES);
	int count = 0;

	for_each_graph_node (node, f.graph) {
		if (is_constant(node->out[0]) || count++ % 97)
			continue;
		const struct box *box = show(&f, node);

		while (scene_open(f.scene, box))
			box = show(&f, node);
		assert_true(box->kind == BOX_OP && box->node == node);
		assert_true(picture_of(&f)->boxes->len <= MAX_CANVAS_BOXES);
		assert_int_equal(picture_of(&f)->n_nodes, f.graph->n_live_nodes);
		assert_every_use_is_an_edge(&f);
		if (count % 2 && scene_close(f.scene, box))
			assert_int_equal(show(&f, node)->kind, BOX_FOLD);
	}
	close_model(&f);
}

static void an_edit_shows_with_its_marks(void **state)
{
	for (enum scene_mode mode = SCENE_NEAR; mode <= SCENE_SCOPES; mode++) {
		struct fixture f = open_model(ZOO "resnet18-legacy.onnx", mode);
		struct node *relu = first_of(f.graph, OP_RELU, 1);
		struct node *before = relu->prev, *after = relu->next;
		struct marked_node marks[] = { { relu, MARK_REMOVED }, { after, MARK_CHANGED } };

		scene_reveal(f.scene, after);
		show(&f, after);
		edit_set_input(f.graph, after, 0, relu->in[0]);
		edit_remove_node(f.graph, relu);
		assert_int_equal(show(&f, after)->kind, BOX_OP);
		assert_null(box_of(&f, relu));
		scene_set_marks(f.scene, marks, 2);
		assert_int_equal(show(&f, relu)->marks, MARK_BIT(MARK_REMOVED));
		assert_int_equal(box_of(&f, after)->marks, MARK_BIT(MARK_CHANGED));
		assert_true(is_joined(&f, box_of(&f, before), box_of(&f, relu)));
		assert_true(is_joined(&f, box_of(&f, before), box_of(&f, after)));
		close_model(&f);
	}
}

static void a_cursor_can_stand_on_an_input_an_output_or_a_constant(void **state)
{
	for (enum scene_mode mode = SCENE_NEAR; mode <= SCENE_SCOPES; mode++) {
		struct fixture f = open_model(ZOO "llama-legacy.onnx", mode);
		struct spot input = { NULL, f.graph->main->inputs[0] };
		struct spot output = { NULL, f.graph->main->ret.in[0] };

		assert_int_equal(scene_show(f.scene, input, NULL)->kind, BOX_INPUT);
		assert_int_equal(scene_show(f.scene, output, NULL)->kind, BOX_OUTPUT);
		assert_non_null(show(&f, first_of(f.graph, OP_CONSTANT, 40)));
		close_model(&f);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_walk_seldom_redraws_and_never_moves_the_cursor),
		cmocka_unit_test(boxes_in_a_row_keep_the_order_that_they_had),
		cmocka_unit_test(a_value_with_many_users_ends_in_a_stub),
		cmocka_unit_test(a_body_is_closed_until_it_is_entered),
		cmocka_unit_test(folds_open_and_close_around_any_node),
		cmocka_unit_test(an_edit_shows_with_its_marks),
		cmocka_unit_test(a_cursor_can_stand_on_an_input_an_output_or_a_constant),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
