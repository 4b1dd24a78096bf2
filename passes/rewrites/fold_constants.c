/*
 * Computes what depends on constants alone. A node whose result would bloat the file is deferred
 * rather than given up, since what is computed from it may be small again.
 */
#include "ir/graph/paddle.h"
#include "passes/evaluate/bench.h"
#include "passes/rewrites/folding.h"
#include "passes/rewrites/paddle_simplify.h"
#include "passes/rewrites/torch_simplify.h"

enum {
	/* For results that are computed and not stored, beyond the size of the weights that go. */
	SCRATCH_BYTES = 64 << 20,
	MAX_SHARERS = 64,
};

static const struct tensor *dense_constant(struct rewriter *rw, const struct value *value)
{
	const struct tensor *tensor = rw_constant(rw, value);

	return tensor && tensor->storage != STORED_SPARSE && !value_is_block_input(value) ? tensor
											  : NULL;
}

enum source {
	FROM_CONSTANTS,
	FROM_DEFERRED,
	FROM_DATA,
};

static enum source source_of(struct rewriter *rw, const struct node *node)
{
	enum source source = FROM_CONSTANTS;

	for (uint32_t i = 0; i < node->n_in; i++) {
		if (!node_reads_elements(node, i) || dense_constant(rw, node->in[i]))
			continue;
		if (!bench_is_deferred(rw->state, node->in[i]->producer) ||
		    input_set_has(node_traits(node)->sizing, i))
			return FROM_DATA;
		source = FROM_DEFERRED;
	}
	return source;
}

/* If the weight's other users are about to be folded too, what their results leave of its size. */
static int64_t share_of_weight(struct rewriter *rw, const struct node *node,
			       const struct value *weight, int64_t bytes)
{
	int sharers = 0;

	for_each_use (use, weight) {
		const struct node *other = use->node;

		if (other == node)
			continue;
		if (sharers++ == MAX_SHARERS || other->block != node->block ||
		    !evaluator_knows(other->op) || other->n_in > MAX_SHARERS ||
		    !rw_is_sound(rw, other) || bench_is_deferred(rw->state, other))
			return 0;
		for (uint32_t i = 0; i < other->n_in; i++)
			if (other->in[i] && !dense_constant(rw, other->in[i]))
				return 0;
		int64_t taken = bench_output_bytes(rw->state, other);

		if (taken < 0 || taken > bytes || node_unpacks_weights(rw, other))
			return 0;
		bytes -= taken;
	}
	return bytes;
}

/* The bytes of the constants that go with the node. */
static int64_t freed_bytes(struct rewriter *rw, const struct node *node)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct doomed doomed;
	int64_t freed = 0;

	doomed_find(&doomed, node, (struct value_list){ 0 });
	for (int i = 0; i < doomed.count; i++) {
		for (uint32_t k = 0; k < doomed.nodes[i]->n_in; k++) {
			struct value *value = doomed.nodes[i]->in[k];
			const struct tensor *tensor = dense_constant(rw, value);

			if (!tensor || !g_hash_table_add(seen, value))
				continue;
			int64_t bytes = (int64_t)tensor_bytes(tensor);

			if (doomed_read_alone(&doomed, value))
				freed += bytes;
			else if (i == 0)
				freed += share_of_weight(rw, node, value, bytes);
		}
	}
	return freed;
}

static bool is_affordable(struct rewriter *rw, const struct node *node, int64_t bytes)
{
	int64_t limit = rw_option(rw, "limit");

	return bytes <= limit || bytes - freed_bytes(rw, node) <= limit;
}

/* The new tensor points at the same bytes, on disk or in memory. */
static bool reshape_stored(struct rewriter *rw, struct node *node, const struct tensor *stored)
{
	struct dims shape = rw_fact(rw, node->out[0])->shape;

	if (!dims_all_const(shape) || dims_product(shape) != stored->count ||
	    !is_affordable(rw, node, (int64_t)tensor_bytes(stored)))
		return false;
	struct tensor *tensor = arena_copy(&rw->graph->arena, stored, sizeof(*stored));

	tensor->name = NULL;
	tensor->rank = shape.count;
	tensor->dims = arena_copy(&rw->graph->arena, shape.at, shape.count * sizeof(dim_t));
	rw_replace_with_constants(rw, node, (const struct tensor *[]){ tensor });
	return true;
}

static bool store_results(struct rewriter *rw, struct node *node)
{
	g_autofree const struct tensor **tensors = g_new0(const struct tensor *, node->n_out);

	for (uint32_t i = 0; i < node->n_out; i++) {
		const struct array *array = bench_result(rw->state, node->out[i]);

		if (!node->out[i]->uses)
			continue;
		tensors[i] =
			rw_copy_tensor(rw, array->dtype, array->rank, array->dims, array->data);
		if (!tensors[i])
			return false;
	}
	rw_replace_with_constants(rw, node, tensors);
	return true;
}

static bool compute(struct rewriter *rw, struct node *node, enum source source)
{
	struct bench *bench = rw->state;
	int64_t bytes = bench_output_bytes(bench, node);
	int64_t room = CLAMP(rw_option(rw, "limit"), SCRATCH_BYTES, MAX_ELEMENTS);

	if (bytes < 0)
		return false;
	if (source == FROM_DEFERRED)
		room += 2 * freed_bytes(rw, node);
	if (node->op == OP_NON_ZERO)
		return bytes <= room && bench_evaluate(bench, node, room) &&
		       is_affordable(rw, node, array_bytes(bench_result(bench, node->out[0]))) &&
		       store_results(rw, node);
	if (is_affordable(rw, node, bytes))
		return bench_evaluate(bench, node, room) && store_results(rw, node);
	bench_defer(bench, node);
	return false;
}

static const char *fold_paddle_op(struct rewriter *rw, struct node *node)
{
	int64_t bytes = paddle_constant_bytes(rw, node);

	if (bytes < 0 || node_is_unused(node) || node_unpacks_weights(rw, node) ||
	    !is_affordable(rw, node, bytes))
		return NULL;
	return paddle_fold(rw, node, SCRATCH_BYTES + 4 * bytes) ? "it depends on constants alone"
								: NULL;
}

static const char *fold_constants(struct rewriter *rw, struct node *node)
{
	if (graph_is_torch(rw->graph))
		return torch_fold_constant(rw, node);
	if (graph_is_paddle(rw->graph))
		return fold_paddle_op(rw, node);
	enum source source = source_of(rw, node);

	if (source == FROM_DATA || node->has_blocks || node_is_unused(node) ||
	    node_unpacks_weights(rw, node))
		return NULL;
	if (!evaluator_knows(node->op))
		return fold_from_facts(rw, node) ? "its result is known" : NULL;
	const struct tensor *stored =
		op_keeps_bytes(node->op) ? dense_constant(rw, node->in[0]) : NULL;

	if (stored && reshape_stored(rw, node, stored))
		return "it only gives a constant another shape";
	return compute(rw, node, source) ? "it depends on constants alone" : NULL;
}

static void *begin(struct rewriter *rw)
{
	return bench_new(rw);
}

const struct pass pass_fold_constants = {
	.name = "fold-constants",
	.summary = "compute what depends on constants alone",
	.options = { { "limit", OPTION_BYTES, 64 << 10, "how much one fold may add to the file" } },
	.knows_paddle = true,
	.rewrite = fold_constants,
	.begin = begin,
	.end = (GDestroyNotify)bench_free,
};
