/* A pass that fails, wherever and however, leaves a model that saves as it did before. */
#include "ir/formats/open.h"
#include "ir/formats/save.h"
#include "ir/graph/error.h"
#include "passes/driver.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define RESNET "tests/models/zoo/resnet18-legacy.onnx"

static GBytes *saved_bytes(struct graph *graph)
{
	g_autofree char *folder = g_dir_make_tmp("nndb-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "model.onnx", NULL);
	char *data;
	gsize size;

	assert_true(
		graph_save(graph, NULL, path, (struct save_options){ WEIGHTS_INLINE }, NULL, NULL));
	assert_true(g_file_get_contents(path, &data, &size, NULL));
	unlink(path);
	rmdir(folder);
	return g_bytes_new_take(data, size);
}

static bool saves_as(struct graph *graph, GBytes *wanted)
{
	g_autoptr(GBytes) bytes = saved_bytes(graph);

	return g_bytes_equal(bytes, wanted);
}

static struct plan *plan_of_simplify(void)
{
	static const char *const names[] = {
#include "passes/rewrites/simplify.def"
	};
	struct plan *plan = plan_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		for (const struct pass *const *pass = all_passes; *pass; pass++)
			if (!strcmp((*pass)->name, names[i]))
				g_ptr_array_add(plan->parts, plan_new(*pass));
	plan->repeats = true;
	return plan;
}

static void count_down(const struct edit *edit, void *data)
{
	size_t *edits_left = data;

	if (*edits_left && !--*edits_left)
		interrupted = true;
}

static void fail_at_every_edit(const char *path)
{
	g_autoptr(Graph) graph = graph_open(path, (struct open_options){ 0 }, NULL);
	g_autoptr(Plan) plan = plan_of_simplify();
	g_autoptr(GBytes) before = saved_bytes(graph);
	struct history *history = history_new(graph);

	history_begin(history, "pass");
	assert_true(plan_run(plan, NULL, history, NULL));
	history_commit(history);
	g_autoptr(GBytes) after = saved_bytes(graph);
	size_t edits = journal_position(graph), edits_left = 0;

	assert_true(edits > 0);
	history_undo(history, false);
	journal_observe(graph, count_down, &edits_left);
	for (size_t n = 1; n <= edits; n++) {
		edits_left = n;
		history_begin(history, "pass");
		assert_false(plan_run(plan, NULL, history, NULL));
		interrupted = false;
		history_abandon(history);
		assert_true(saves_as(graph, before));
	}
	assert_non_null(history_redo(history, false));
	assert_true(saves_as(graph, after));
	history_free(history);
}

static void a_pipeline_may_fail_at_any_edit(void **state)
{
	fail_at_every_edit(RESNET);
	fail_at_every_edit("tests/models/zoo/lstm-legacy.onnx");
	fail_at_every_edit("tests/models/cases/reshape-computed.onnx");
	fail_at_every_edit("tests/models/cases/squeeze-as-if.onnx");
}

static void assert_caught(enum op op, const char *(*rewrite)(struct rewriter *, struct node *),
			  const char *complaint)
{
	g_autoptr(Graph) graph = graph_open(RESNET, (struct open_options){ 0 }, NULL);
	g_autoptr(GBytes) before = saved_bytes(graph);
	struct pass bad = { "bad", .match = OPS(op), .rewrite = rewrite };
	g_autoptr(Plan) plan = plan_new(NULL);
	struct history *history = history_new(graph);
	g_autoptr(GError) error = NULL;

	g_ptr_array_add(plan->parts, plan_new(&pass_eliminate_identity));
	g_ptr_array_add(plan->parts, plan_new(&bad));
	history_begin(history, "pass");
	assert_false(plan_run(plan, NULL, history, &error));
	if (!g_str_has_prefix(error->message, "bad failed") || !strstr(error->message, complaint))
		fail_msg("%s", error->message);
	history_abandon(history);
	assert_true(saves_as(graph, before));
	history_free(history);
}

static const char *move_to_front(struct rewriter *rw, struct node *node)
{
	if (node == node->block->first)
		return NULL;
	edit_move_node(rw->graph, node, node->block, node->block->first);
	return "bad";
}

static const char *bypass(struct rewriter *rw, struct node *node)
{
	rw_replace(rw, node->out[0], node->in[0]);
	return "bad";
}

static const char *drop(struct rewriter *rw, struct node *node)
{
	edit_remove_node(rw->graph, node);
	return "bad";
}

static const char *rename_output(struct rewriter *rw, struct node *node)
{
	if (!strcmp(node->out[0]->name, "other"))
		return NULL;
	edit_rename(rw->graph, node->out[0], "other");
	return "bad";
}

static const char *never_finish(struct rewriter *rw, struct node *node)
{
	rw_set_attr(rw, node, rw_attr_int(rw, "axis", 1));
	return "bad";
}

static const char *only_claim(struct rewriter *rw, struct node *node)
{
	return "bad";
}

static const char *edit_in_silence(struct rewriter *rw, struct node *node)
{
	bypass(rw, node);
	return NULL;
}

static const char *give_up_halfway(struct rewriter *rw, struct node *node)
{
	drop(rw, node);
	return rw_fail(rw, "it gives up");
}

static void bad_passes_are_caught(void **state)
{
	assert_caught(OP_FLATTEN, move_to_front, "not defined before it");
	assert_caught(OP_FLATTEN, drop, "not defined before it");
	assert_caught(OP_FLATTEN, bypass, "Gemm");
	assert_caught(OP_GEMM, bypass, "512");
	assert_caught(OP_GEMM, rename_output, "has lost its name");
	assert_caught(OP_FLATTEN, never_finish, "still finds work");
	assert_caught(OP_RELU, only_claim, "made none");
	assert_caught(OP_RELU, edit_in_silence, "without a reason");
	assert_caught(OP_RELU, give_up_halfway, "it gives up");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pipeline_may_fail_at_any_edit),
		cmocka_unit_test(bad_passes_are_caught),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
