/* The analysis follows the journal: after any edits it says what a new analysis would. */
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/journal.h"
#include "ir/shapes/analysis.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const struct declared_dim n_by_m[] = { { -1, "n" }, { -1, "m" } };
static const struct declared_dim two_by_three[] = { { 2 }, { 3 } };
static const struct type dynamic = { TYPE_TENSOR, DTYPE_FLOAT32, 2, n_by_m };
static const struct type fixed = { TYPE_TENSOR, DTYPE_FLOAT32, 2, two_by_three };
static const struct type flag = { TYPE_TENSOR, DTYPE_BOOL, 0 };
static const struct declaration declarations[] = { { &dynamic }, { &fixed }, { &flag } };
static const struct declaration *const declared_result[] = { &declarations[1] };

static const int64_t axes[] = { 0, 1 };
static const struct attr axis_attrs[] = {
	{ "axis", ATTR_INT, .count = 1, .ints = &axes[0] },
	{ "axis", ATTR_INT, .count = 1, .ints = &axes[1] },
};

/* Inputs x[n, m] and c, and one result, which is x for now. */
static struct graph *new_graph(void)
{
	struct graph *graph = graph_new("onnx");
	struct block *main = graph->main;

	main->n_inputs = 2;
	main->inputs = arena_new(&graph->arena, struct value *, 2);
	for (int i = 0; i < 2; i++) {
		main->inputs[i] = graph_new_value(graph, i ? "c" : "x");
		main->inputs[i]->kind = VALUE_INPUT;
		main->inputs[i]->block = main;
		main->inputs[i]->declared = &declarations[2 * i];
	}
	node_allocate_inputs(graph, &main->ret, 1);
	main->result_declared = declared_result;
	edit_set_input(graph, &main->ret, 0, main->inputs[0]);
	return graph;
}

static struct node *add(struct graph *graph, struct block *block, const char *op, struct value *a,
			struct value *b)
{
	struct node *node =
		graph_new_node(graph, graph_op_type(graph, "", op, "", 18), "", b ? 2 : 1, 1);

	node->in[0] = a;
	if (b)
		node->in[1] = b;
	node->out[0] = graph_new_value(graph, "v");
	node->attrs = axis_attrs;
	node->n_attrs = 1;
	edit_insert_node(graph, node, block, NULL);
	return node;
}

/* Each branch applies the op to the two values. */
static struct node *add_if(struct graph *graph, const char *op, struct value *a, struct value *b)
{
	struct node *node = add(graph, graph->main, "If", graph->main->inputs[1], NULL);
	struct block **blocks = arena_new(&graph->arena, struct block *, 2);
	struct attr *attrs = arena_new(&graph->arena, struct attr, 2);

	for (int i = 0; i < 2; i++) {
		blocks[i] = graph_new_block(graph, node, NULL);
		node_allocate_inputs(graph, &blocks[i]->ret, 1);
		edit_set_input(graph, &blocks[i]->ret, 0, add(graph, blocks[i], op, a, b)->out[0]);
		attrs[i] = (struct attr){ i ? "else_branch" : "then_branch", ATTR_BLOCK, .count = 1,
					  .blocks = &blocks[i] };
	}
	node->has_blocks = true;
	edit_set_attrs(graph, node, attrs, 2);
	return node;
}

static void assert_fact(const struct fact *fact, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);

	fact_format(text, fact);
	assert_string_equal(text->str, expected);
}

/* A result of the main block whose node has an id below `limit`, or else the input x. */
static struct value *pick_value(struct graph *graph, GRand *random, uint32_t limit)
{
	struct node *node = limit ? graph_node(graph, g_rand_int_range(random, 0, limit)) : NULL;
	bool fits = node && node->attached && node->block == graph->main;

	return fits ? node->out[0] : graph->main->inputs[0];
}

static void add_at_random(struct graph *graph, GRand *random)
{
	static const char *const unary[] = { "Relu", "Transpose", "NonZero", "Mystery" };
	static const char *const binary[] = { "Add", "Concat", "MatMul" };
	struct value *a = pick_value(graph, random, graph->nodes->len);
	struct value *b = pick_value(graph, random, graph->nodes->len);
	int choice = g_rand_int_range(random, 0, 10);

	if (choice < 4)
		add(graph, graph->main, unary[choice], a, NULL);
	else if (choice < 7)
		add(graph, graph->main, binary[choice - 4], a, b);
	else
		add_if(graph, binary[choice - 7], a, b);
}

static void edit_at_random(struct graph *graph, GRand *random)
{
	static const struct binding binding = { "n", 5 };
	struct node *node = graph_node(graph, g_rand_int_range(random, 0, graph->nodes->len));
	uint32_t top = node_within(node, graph->main)->id;
	int choice = g_rand_int_range(random, 0, 8);

	if (!node_is_live(node) || node->has_blocks || choice == 0)
		add_at_random(graph, random);
	else if (choice <= 2)
		edit_set_input(graph, node, 0, pick_value(graph, random, top));
	else if (choice == 3)
		edit_set_attrs(graph, node, &axis_attrs[g_rand_boolean(random)], 1);
	else if (choice == 4)
		edit_remove_node(graph, node);
	else if (choice == 5)
		edit_declare(graph, pick_value(graph, random, top),
			     &declarations[g_rand_boolean(random)]);
	else if (choice == 6)
		edit_set_input(graph, &graph->main->ret, 0, pick_value(graph, random, top));
	else
		edit_set_bindings(graph, &binding, g_rand_boolean(random));
}

static char *describe(struct shapes *shapes, const struct graph *graph)
{
	g_autoptr(Problems) problems = problems_new();
	GString *text = g_string_new(NULL);

	for (guint id = graph->values->len; id-- > 0;) {
		g_string_append_printf(text, "\n%u ", id);
		fact_format(text, shapes_fact(shapes, graph_value(graph, id)));
	}
	shapes_list_problems(shapes, problems);
	for (guint i = 0; i < problems->list->len; i++)
		g_string_append(text, problems_at(problems, i)->message);
	g_autoptr(GArray) demands = shapes_list_demands(shapes);

	for (guint i = 0; i < demands->len; i++)
		g_string_append_printf(text, " @%u",
				       g_array_index(demands, struct demand, i).node->id);
	return g_string_free(text, false);
}

static void assert_as_new(struct shapes *shapes, struct graph *graph)
{
	g_autoptr(Shapes) fresh = shapes_new(graph);

	shapes_infer_all(fresh);
	g_autofree char *kept = describe(shapes, graph);
	g_autofree char *expected = describe(fresh, graph);

	assert_string_equal(kept, expected);
}

static void edits_and_undo_leave_what_a_new_analysis_finds(void **state)
{
	for (int seed = 0; seed < 40; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(Graph) graph = new_graph();
		g_autoptr(Shapes) shapes = shapes_new(graph);
		size_t marks[40];

		for (int i = 0; i < 12; i++)
			add_at_random(graph, random);
		for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
			marks[i] = journal_position(graph);
			edit_at_random(graph, random);
			if (g_rand_boolean(random))
				assert_as_new(shapes, graph);
			else
				shapes_fact(shapes, pick_value(graph, random, graph->nodes->len));
		}
		for (int i = 0; i < 20; i++) {
			journal_seek(graph,
				     marks[g_rand_int_range(random, 0, G_N_ELEMENTS(marks))]);
			assert_as_new(shapes, graph);
		}
	}
}

static bool is_inferred(const struct shapes *shapes, const struct node *node)
{
	return shapes->nodes[node->id] >= NODE_DONE;
}

static void only_ancestors_are_inferred_and_only_descendants_dropped(void **state)
{
	g_autoptr(Graph) graph = new_graph();
	g_autoptr(Shapes) shapes = shapes_new(graph);
	struct node *before = add(graph, graph->main, "Relu", graph->main->inputs[0], NULL);
	struct node *edited = add(graph, graph->main, "Concat", before->out[0], before->out[0]);
	struct node *beside = add(graph, graph->main, "Relu", before->out[0], NULL);
	struct node *after = add_if(graph, "Transpose", edited->out[0], NULL);

	assert_fact(shapes_fact(shapes, after->out[0]), "float32[m, 2*n]");
	assert_false(is_inferred(shapes, beside));
	shapes_infer_all(shapes);
	edit_set_attrs(graph, edited, &axis_attrs[1], 1);
	assert_true(is_inferred(shapes, before) && is_inferred(shapes, beside));
	assert_false(is_inferred(shapes, edited) || is_inferred(shapes, after));
	assert_fact(shapes_fact(shapes, after->out[0]), "float32[2*m, n]");
}

static void a_branch_that_may_not_run_demands_nothing(void **state)
{
	g_autoptr(Graph) graph = new_graph();
	g_autoptr(Shapes) shapes = shapes_new(graph);
	struct value *x = graph->main->inputs[0];

	add_if(graph, "MatMul", x, x);
	struct node *certain = add(graph, graph->main, "MatMul", x, x);
	g_autoptr(GArray) demands = shapes_list_demands(shapes);

	assert_int_equal(demands->len, 1);
	assert_ptr_equal(g_array_index(demands, struct demand, 0).node, certain);
}

static void an_interrupted_answer_is_not_kept(void **state)
{
	g_autoptr(Graph) graph = new_graph();
	g_autoptr(Shapes) shapes = shapes_new(graph);
	struct node *first = add(graph, graph->main, "Transpose", graph->main->inputs[0], NULL);
	struct value *last = add(graph, graph->main, "Relu", first->out[0], NULL)->out[0];

	interrupted = true;
	assert_ptr_equal(shapes_fact(shapes, last), &fact_unknown);
	interrupted = false;
	assert_fact(shapes_fact(shapes, last), "float32[m, n]");
}

static void trying_other_facts_records_nothing(void **state)
{
	g_autoptr(Graph) graph = new_graph();
	g_autoptr(Shapes) shapes = shapes_new(graph);
	struct value *x = graph->main->inputs[0];
	struct node *node = add(graph, graph->main, "MatMul", x, x);
	struct fact wide = fact_tensor(DTYPE_FLOAT32, DIMS(2, 3));
	struct fact tall = fact_tensor(DTYPE_FLOAT32, DIMS(3, 2));
	const struct fact *output;

	assert_true(shapes_try(shapes, node, (const struct fact *[]){ &wide, &tall }, &output));
	assert_fact(output, "float32[2, 2]");
	assert_false(shapes_try(shapes, node, (const struct fact *[]){ &wide, &wide }, &output));
	assert_as_new(shapes, graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(edits_and_undo_leave_what_a_new_analysis_finds),
		cmocka_unit_test(only_ancestors_are_inferred_and_only_descendants_dropped),
		cmocka_unit_test(a_branch_that_may_not_run_demands_nothing),
		cmocka_unit_test(an_interrupted_answer_is_not_kept),
		cmocka_unit_test(trying_other_facts_records_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
