#include "passes/rewrites/paddle_simplify.h"

#include "ir/expansion/expansion.h"
#include "ir/graph/paddle_nodes.h"
#include "passes/evaluate/bench.h"
#include "passes/paddle_edits.h"
#include "passes/rewrites/channels.h"

#include <math.h>

/* The ONNX node that gives the one output of a Paddle node; NULL if there is none. */
static const struct node *last_piece(struct rewriter *rw, const struct node *node,
				     struct arena *arena)
{
	struct expansion expansion;

	if (node->op != OP_EXPANDED || node->n_out != 1 ||
	    !node_expand(rw->shapes, node, arena, &expansion, NULL))
		return NULL;
	const struct node *last = expansion.first;

	while (last && last->next)
		last = last->next;
	return last;
}

/* The input of the Paddle node that a piece reads in this place; NULL if it reads another piece. */
static struct value *outer_input(const struct node *piece, uint32_t index)
{
	const struct value *input = node_input(piece, index);

	return input && !input->producer ? (struct value *)piece_of(input)->outer : NULL;
}

static bool keeps_shape(const struct node *piece)
{
	const struct fact *before = piece_of(piece->in[0])->fact;
	const struct fact *after = piece_of(piece->out[0])->fact;

	return fact_is_complete(before) && dims_same(before->shape, after->shape);
}

const char *paddle_eliminate_no_op(struct rewriter *rw, struct node *node)
{
	/* These do what the graph does not show. */
	static const char *const more_than_copies[] = { "print", "memcpy", "lod_reset", NULL };
	g_auto(Arena) arena = { 0 };

	if (node_is_unused(node) || g_strv_contains(more_than_copies, node->type->name))
		return NULL;
	const struct node *piece = last_piece(rw, node, &arena);
	struct value *input = piece ? outer_input(piece, 0) : NULL;

	if (!input || !rw_can_replace(node->out[0], input) ||
	    (piece->op != OP_IDENTITY && !(op_keeps_bytes(piece->op) && keeps_shape(piece))))
		return NULL;
	rw_replace(rw, node->out[0], input);
	return "it gives its input as it is";
}

static struct new_node bias_adder(struct rewriter *rw, struct value_list inputs)
{
	struct attr axis = rw_attr_int(rw, "axis", -1);
	bool is_pir = graph_is_pir(rw->graph);

	return (struct new_node){
		.inputs = inputs,
		.attrs = { !is_pir, arena_copy(&rw->graph->arena, &axis, sizeof(axis)) },
		.type = paddle_type_named(rw->graph, is_pir ? "add" : "elementwise_add", "X Y",
					  "Out"),
	};
}

/* Paddle's convolutions take no bias, so an addition stays. */
const char *paddle_fuse_conv_batchnorm(struct rewriter *rw, struct node *norm)
{
	g_auto(Arena) arena = { 0 };

	if (!strstr(norm->type->name, "batch_norm") || !node_input(norm, 0))
		return NULL;
	struct node *conv = sole_producer(rw, norm->in[0], OP_EXPANDED);
	const struct node *normalizes = conv ? last_piece(rw, norm, &arena) : NULL;
	const struct node *convolves = normalizes ? last_piece(rw, conv, &arena) : NULL;

	if (!convolves || normalizes->op != OP_BATCH_NORMALIZATION || !outer_input(normalizes, 0) ||
	    (convolves->op != OP_CONV && convolves->op != OP_CONV_TRANSPOSE) ||
	    convolves->n_in != 2 || outer_input(convolves, 1) != node_input(conv, 1))
		return NULL;
	struct layer layer;
	struct value *statistics[] = { outer_input(normalizes, 1), outer_input(normalizes, 2),
				       outer_input(normalizes, 3), outer_input(normalizes, 4) };
	g_autofree double *scale = NULL, *shift = NULL;

	if (!describe_layer(rw, conv, convolves, &layer) ||
	    !normalization_by_channel(rw, &layer, normalizes, statistics, &scale, &shift))
		return NULL;
	int64_t dims[MAX_RANK];
	void *data;

	for (int i = 0; i < layer.rank; i++)
		dims[i] = i == 1 ? layer.channels : 1;
	const struct tensor *bias = rw_new_tensor(rw, layer.dtype, layer.rank, dims, &data);

	for (int64_t c = 0; bias && c < layer.channels; c++) {
		if (!isfinite(dtype_round(layer.dtype, shift[c])))
			return NULL;
		dtype_store_real(layer.dtype, data, c, shift[c]);
	}
	struct value *weight = bias ? scaled_weight(rw, &layer, scale) : NULL;

	if (!weight)
		return NULL;
	/* The convolution now gives other numbers, so its result must not pass for the old one. */
	g_autofree char *wish = g_strconcat(conv->out[0]->name, "_scaled", NULL);

	edit_rename(rw->graph, conv->out[0], rw_value_name(rw, wish));
	rw_set_input(rw, conv, 1, weight);
	rw_replace_node(rw, norm, 1,
			bias_adder(rw, VALUES(conv->out[0], rw_add_constant(rw, "bias", bias))));
	return "the weight takes over the batch_norm, which leaves a bias to add";
}

static bool is_constant(struct rewriter *rw, const struct value *value)
{
	return rw_constant(rw, value) ||
	       (value->producer && node_is_paddle_constant(value->producer));
}

int64_t paddle_constant_bytes(struct rewriter *rw, const struct node *node)
{
	int64_t bytes = 0;
	struct array array;

	if (node->op != OP_EXPANDED || node_is_random(node) || !node->n_in)
		return -1;
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node_reads_elements(node, i) && !is_constant(rw, node->in[i]))
			return -1;
	for (uint32_t i = 0; i < node->n_out; i++) {
		const struct fact *fact = rw_fact(rw, node->out[i]);

		if (bytes > MAX_ELEMENTS || fact->kind != TYPE_TENSOR ||
		    !array_describe(&array, fact->dtype, fact->shape.count, fact->shape.at))
			return -1;
		bytes += array_bytes(&array);
	}
	return bytes;
}

struct evaluation {
	struct rewriter *rw;
	struct arena arena;
	GHashTable *arrays; /* by piece, and by value of the graph */
	int64_t room;
};

static struct array *new_array(struct evaluation *work, enum dtype dtype, int rank,
			       const int64_t *dims)
{
	struct array *array = arena_new(&work->arena, struct array, 1);

	if (!array_describe(array, dtype, rank, dims) || (work->room -= array_bytes(array)) < 0)
		return NULL;
	array->data = arena_alloc(&work->arena, array_bytes(array) + 1);
	return array;
}

static struct array *read_array(struct evaluation *work, const struct tensor *tensor)
{
	struct array *array = new_array(work, tensor->dtype, tensor->rank, tensor->dims);
	g_autoptr(GBytes) bytes = array ? rw_read(work->rw, tensor) : NULL;

	if (bytes && array->count)
		memcpy(array->data, g_bytes_get_data(bytes, NULL), array_bytes(array));
	return bytes ? array : NULL;
}

static bool evaluate_expansion(struct evaluation *work, const struct node *node);

static const struct array *input_array(struct evaluation *work, const struct value *piece)
{
	const struct value *outer = piece->producer ? NULL : piece_of(piece)->outer;
	const struct value *key = outer ? outer : piece;
	const struct tensor *tensor = outer ? rw_constant(work->rw, outer) : value_constant(piece);

	if (g_hash_table_contains(work->arrays, key))
		return g_hash_table_lookup(work->arrays, key);
	if (tensor)
		g_hash_table_insert(work->arrays, (void *)key, read_array(work, tensor));
	else if (outer && outer->producer && node_is_paddle_constant(outer->producer))
		evaluate_expansion(work, outer->producer);
	return g_hash_table_lookup(work->arrays, key);
}

/* As for a Shape, which the evaluator does not know. */
static bool fill_from_fact(struct array *array, const struct fact *fact)
{
	if (!fact_is_constant(fact) || !dtype_is_integer(fact->dtype))
		return false;
	for (int i = 0; i < fact->n_contents; i++)
		dtype_store_int(fact->dtype, array->data, i, fact->contents[i].dim);
	return true;
}

static bool evaluate_piece(struct evaluation *work, const struct node *piece)
{
	const struct array **in = arena_new(&work->arena, const struct array *, piece->n_in);
	struct array **out = arena_new(&work->arena, struct array *, piece->n_out);
	const struct tensor *stored = value_constant(piece->out[0]);

	for (uint32_t i = 0; i < piece->n_out; i++) {
		const struct piece *result = piece_of(piece->out[i]);
		const struct fact *fact = result->fact;

		out[i] = stored ? read_array(work, stored)
				: new_array(work, fact->dtype, fact->shape.count, fact->shape.at);
		if (!out[i] || fact->kind != TYPE_TENSOR)
			return false;
		g_hash_table_insert(work->arrays, piece->out[i], out[i]);
		if (result->outer)
			g_hash_table_insert(work->arrays, (void *)result->outer, out[i]);
	}
	if (stored || (piece->n_out == 1 && fill_from_fact(*out, piece_of(*piece->out)->fact)))
		return true;
	for (uint32_t i = 0; i < piece->n_in; i++)
		if (node_reads_elements(piece, i) && !(in[i] = input_array(work, piece->in[i])))
			return false;
	return evaluator_knows(piece->op) && evaluate(&(struct operation){ piece, in, out });
}

static bool evaluate_expansion(struct evaluation *work, const struct node *node)
{
	struct expansion expansion;
	bool is_done = node_expand(work->rw->shapes, node, &work->arena, &expansion, NULL);

	for (const struct node *piece = is_done ? expansion.first : NULL; piece && is_done;
	     piece = piece->next)
		is_done = evaluate_piece(work, piece);
	for (uint32_t i = 0; i < node->n_out && !is_done; i++)
		g_hash_table_remove(work->arrays, node->out[i]);
	return is_done;
}

bool paddle_fold(struct rewriter *rw, struct node *node, int64_t room)
{
	g_autoptr(GHashTable) arrays = g_hash_table_new(NULL, NULL);
	g_autofree const struct tensor **tensors = g_new0(const struct tensor *, node->n_out);
	struct evaluation work = { rw, .arrays = arrays, .room = room };
	bool is_done = evaluate_expansion(&work, node);

	for (uint32_t i = 0; i < node->n_out && is_done; i++) {
		const struct array *array = g_hash_table_lookup(arrays, node->out[i]);

		if (array)
			tensors[i] = rw_copy_tensor(rw, array->dtype, array->rank, array->dims,
						    array->data);
		is_done = tensors[i] && paddle_can_store(rw, tensors[i]);
	}
	arena_clear(&work.arena);
	if (is_done)
		rw_replace_with_constants(rw, node, tensors);
	return is_done;
}
