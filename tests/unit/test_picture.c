/* What no command asks of a picture yet: marks, and nodes that an edit has removed. */
#include "ir/formats/open.h"
#include "ir/graph/journal.h"
#include "views/drawing/image.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define RESNET "tests/models/zoo/resnet18-legacy.onnx"
#define RELU "/layer2/layer2.0/relu/Relu"

static struct node *named(const struct graph *graph, const char *name)
{
	for_each_graph_node (node, graph)
		if (!strcmp(node->name, name))
			return node;
	abort();
}

static const struct box *box_of(const struct picture *picture, const struct node *node)
{
	for (guint i = 0; i < picture->boxes->len; i++) {
		const struct box *box = picture->boxes->pdata[i];

		if (box->kind == BOX_OP && box->node == node)
			return box;
	}
	return NULL;
}

static const struct edge *edge_of(const struct picture *picture, const struct node *from,
				  const struct node *to)
{
	for (guint i = 0; i < picture->edges->len; i++) {
		const struct edge *edge = picture->edges->pdata[i];

		if (edge->from == box_of(picture, from) && edge->to == box_of(picture, to))
			return edge;
	}
	return NULL;
}

static void a_marked_node_is_never_folded_away(void **state)
{
	g_autoptr(Graph) graph = graph_open(RESNET, (struct open_options){ 0 }, NULL);
	g_autoptr(Shapes) shapes = shapes_new(graph);
	g_autoptr(Selection) all = selection_of_all(graph);
	g_autofree uint8_t *marks = g_malloc0(graph->nodes->len);

	for_each_graph_node (node, graph) {
		marks[node->id] = MARK_CHANGED;
		g_autoptr(Picture) picture =
			picture_new(&(struct picture_request){ all, shapes, marks, 12 }, NULL);

		assert_true(picture->folded && picture->boxes->len <= 12);
		assert_non_null(box_of(picture, node));
		assert_int_equal(picture->marks, MARK_BIT(MARK_CHANGED));
		marks[node->id] = MARK_NONE;
	}
}

static void a_fold_shows_the_marks_that_it_must_hide(void **state)
{
	g_autoptr(Graph) graph = graph_open(RESNET, (struct open_options){ 0 }, NULL);
	g_autoptr(Shapes) shapes = shapes_new(graph);
	g_autoptr(Selection) all = selection_of_all(graph);
	g_autofree uint8_t *marks = g_malloc(graph->nodes->len);

	memset(marks, MARK_ADDED, graph->nodes->len);
	g_autoptr(Picture) picture =
		picture_new(&(struct picture_request){ all, shapes, marks, 12 }, NULL);

	assert_in_range(picture->boxes->len, 4, 12);
	for (guint i = 0; i < picture->boxes->len; i++) {
		const struct box *box = picture->boxes->pdata[i];

		assert_int_equal(box->marks, box_is_terminal(box) ? 0 : MARK_BIT(MARK_ADDED));
	}
}

static void a_removed_node_is_drawn_beside_what_took_its_place(void **state)
{
	g_autoptr(Graph) graph = graph_open(RESNET, (struct open_options){ 0 }, NULL);
	g_autoptr(Shapes) shapes = shapes_new(graph);
	g_autoptr(Selection) some = selection_new(graph);
	g_autofree uint8_t *marks = g_malloc0(graph->nodes->len);
	g_autofree char *path = NULL, *svg = NULL;
	struct node *relu = named(graph, RELU), *before = relu->prev, *after = relu->next;

	edit_set_input(graph, after, 0, relu->in[0]);
	edit_remove_node(graph, relu);
	selection_add_node(some, before);
	selection_add_node(some, relu);
	selection_add_node(some, after);
	marks[relu->id] = MARK_REMOVED;
	marks[after->id] = MARK_CHANGED;
	close(g_file_open_tmp("XXXXXX.svg", &path, NULL));
	g_autoptr(Picture) picture = image_write(
		&(struct picture_request){ some, shapes, marks, DEFAULT_BOX_LIMIT }, path, NULL);

	assert_true(g_file_get_contents(path, &svg, NULL, NULL));
	unlink(path);
	assert_int_equal(picture->n_nodes, 3);
	assert_true(edge_of(picture, before, relu)->is_removed);
	assert_false(edge_of(picture, before, after)->is_removed);
	assert_null(edge_of(picture, relu, after));
	assert_true(strstr(svg, " removed<") && strstr(svg, " changed<") && !strstr(svg, "added"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_marked_node_is_never_folded_away),
		cmocka_unit_test(a_fold_shows_the_marks_that_it_must_hide),
		cmocka_unit_test(a_removed_node_is_drawn_beside_what_took_its_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
