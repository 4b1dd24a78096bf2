#include "passes/evaluate/bench.h"

enum {
	MAX_DEFERRED_NODES = 64, /* that one evaluation goes through */
	MAX_HELD_BYTES = 128 << 20,
};

struct held {
	struct array array;
	GBytes *bytes;
};

struct bench {
	struct rewriter *rw;
	GHashTable *deferred; /* node -> its place in program order, from 1 */
	guint n_deferred;
	GHashTable *held; /* by value */
	int64_t held_bytes;
};

static void held_free(void *data)
{
	g_bytes_unref(((struct held *)data)->bytes);
	g_free(data);
}

struct bench *bench_new(struct rewriter *rw)
{
	struct bench *bench = g_new0(struct bench, 1);

	bench->rw = rw;
	bench->deferred = g_hash_table_new(NULL, NULL);
	bench->held = g_hash_table_new_full(NULL, NULL, NULL, held_free);
	return bench;
}

void bench_free(struct bench *bench)
{
	g_hash_table_unref(bench->deferred);
	g_hash_table_unref(bench->held);
	g_free(bench);
}

bool node_reads_elements(const struct node *node, uint32_t index)
{
	const struct op_traits *traits = node_traits(node);

	return node->in[index] && !input_set_has(traits->shape_only | traits->type_only, index);
}

static bool describe_output(struct bench *bench, const struct node *node, uint32_t index,
			    struct array *array)
{
	const struct fact *fact = rw_fact(bench->rw, node->out[index]);

	if (node->op == OP_NON_ZERO) {
		struct dims in = rw_fact(bench->rw, node->in[0])->shape;

		return in.count > 0 && dims_all_const(in) &&
		       array_describe(array, DTYPE_INT64, 2, DIMS(in.count, dims_product(in)).at);
	}
	return fact->kind == TYPE_TENSOR &&
	       array_describe(array, fact->dtype, fact->shape.count, fact->shape.at);
}

int64_t bench_output_bytes(struct bench *bench, const struct node *node)
{
	struct array array;
	int64_t bytes = 0;

	for (uint32_t i = 0; i < node->n_out; i++) {
		if (bytes > MAX_ELEMENTS || !describe_output(bench, node, i, &array))
			return -1;
		bytes += array_bytes(&array);
	}
	return bytes;
}

void bench_defer(struct bench *bench, const struct node *node)
{
	g_hash_table_insert(bench->deferred, (gpointer)node, GUINT_TO_POINTER(++bench->n_deferred));
}

bool bench_is_deferred(const struct bench *bench, const struct node *node)
{
	return g_hash_table_contains(bench->deferred, node);
}

const struct array *bench_result(const struct bench *bench, const struct value *value)
{
	return g_hash_table_lookup(bench->held, value);
}

/* Takes the bytes. */
static struct array *hold(struct bench *bench, const struct value *value, const struct array *array,
			  GBytes *bytes)
{
	struct held *held = g_new(struct held, 1);

	*held = (struct held){ *array, bytes };
	held->array.data = (void *)g_bytes_get_data(bytes, NULL);
	bench->held_bytes += array_bytes(array) + (int64_t)sizeof(*held);
	g_hash_table_insert(bench->held, (gpointer)value, held);
	return &held->array;
}

static const struct array *input_array(struct bench *bench, const struct value *value)
{
	if (bench_result(bench, value))
		return bench_result(bench, value);
	const struct tensor *tensor = rw_constant(bench->rw, value);
	struct array array;

	if (!tensor || !array_describe(&array, tensor->dtype, tensor->rank, tensor->dims))
		return NULL;
	GBytes *bytes = rw_read(bench->rw, tensor);

	return bytes ? hold(bench, value, &array, bytes) : NULL;
}

static struct array *output_array(struct bench *bench, const struct node *node, uint32_t index)
{
	struct array array;

	if (!describe_output(bench, node, index, &array))
		return NULL;
	size_t size = array_bytes(&array) + 1;
	void *data = g_try_malloc0(size);

	return data ? hold(bench, node->out[index], &array, g_bytes_new_take(data, size)) : NULL;
}

static bool run(struct bench *bench, const struct node *node)
{
	g_autofree const struct array **in = g_new0(const struct array *, node->n_in);
	g_autofree struct array **out = g_new0(struct array *, node->n_out);
	bool done = true;

	for (uint32_t i = 0; done && i < node->n_in; i++)
		done = !node_reads_elements(node, i) || (in[i] = input_array(bench, node->in[i]));
	for (uint32_t i = 0; done && i < node->n_out; i++)
		done = (out[i] = output_array(bench, node, i));
	if (done && evaluate(&(struct operation){ node, in, out }))
		return true;
	for (uint32_t i = 0; i < node->n_out; i++)
		g_hash_table_remove(bench->held, node->out[i]);
	g_hash_table_remove(bench->deferred, node);
	return false;
}

static int compare_places(const void *left, const void *right, void *deferred)
{
	guint a = GPOINTER_TO_UINT(g_hash_table_lookup(deferred, *(void *const *)left));
	guint b = GPOINTER_TO_UINT(g_hash_table_lookup(deferred, *(void *const *)right));

	return (a > b) - (a < b);
}

static void add_deferred_producers(const struct bench *bench, const struct node *node,
				   GPtrArray *needed)
{
	for (uint32_t i = 0; i < node->n_in && needed->len <= MAX_DEFERRED_NODES; i++) {
		struct node *producer = node_reads_elements(node, i) ? node->in[i]->producer : NULL;

		if (bench_is_deferred(bench, producer) && !g_ptr_array_find(needed, producer, NULL))
			g_ptr_array_add(needed, producer);
	}
}

bool bench_evaluate(struct bench *bench, const struct node *node, int64_t room)
{
	g_autoptr(GPtrArray) needed = g_ptr_array_new();

	add_deferred_producers(bench, node, needed);
	for (guint i = 0; i < needed->len; i++) {
		room -= bench_output_bytes(bench, needed->pdata[i]);
		add_deferred_producers(bench, needed->pdata[i], needed);
		if (room < 0 || needed->len > MAX_DEFERRED_NODES)
			return false;
	}
	if (bench->held_bytes > MAX_HELD_BYTES) {
		g_hash_table_remove_all(bench->held);
		bench->held_bytes = 0;
	}
	g_ptr_array_sort_with_data(needed, compare_places, bench->deferred);
	for (guint i = 0; i < needed->len; i++) {
		const struct node *earlier = needed->pdata[i];

		if (!bench_result(bench, earlier->out[0]) && !run(bench, earlier))
			return false;
	}
	return run(bench, node);
}
