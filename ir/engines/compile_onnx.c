/*
 * Cuts an ONNX block into fragments. Each node that may take long is one by itself, so that
 * progress and Ctrl-C can name it, and so that its session, with its weights packed, serves every
 * kind of run.
 */
#include "ir/engines/alarms.h"
#include "ir/engines/compiler.h"
#include "ir/formats/onnx/fragment.h"
#include "ir/graph/neighbours.h"

enum {
	MAX_LIGHT_NODES = 64,
	/* All that a watched fragment computes is in memory at once. */
	MAX_WATCHED_NODES = 16,
	SMALL_CONSTANT = 256,
	/* An ONNX model cannot exceed 2 GB. */
	MAX_FRAGMENT_WEIGHTS = 1 << 29,
};

static bool is_heavy(const struct node *node)
{
	enum op_family family = node_traits(node)->family;

	return family == FAMILY_LAYER || family == FAMILY_OTHER || node->has_blocks ||
	       node->op == OP_CALL;
}

static bool is_stored(const struct node *node)
{
	return node->n_out == 1 && node->out[0] && value_constant(node->out[0]);
}

/* On a GPU, tensors pass through the host between fragments. An optimizer sees only one. */
static bool goes_long(const struct compiler *compiler)
{
	return compiler->request->engines->settings.cuda >= 0 || compiler->request->optimizes;
}

static uint64_t weights_of(const struct node *node)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && value_constant(node->in[i]))
			bytes += tensor_bytes(value_constant(node->in[i]));
	return bytes;
}

static bool stands_alone(const struct compiler *compiler, const struct node *node)
{
	return compiler->request->grain >= RUN_BY_NODE || node->has_blocks ||
	       node_is_random(node) || (is_heavy(node) && !goes_long(compiler));
}

/* Gives the first node that is left. Constants among them are no part of it, unless wanted. */
static const struct node *gather(struct compiler *compiler, const struct node *node,
				 GPtrArray *nodes)
{
	guint most = compiler->request->grain == RUN_TO_WATCH ? MAX_WATCHED_NODES : MAX_LIGHT_NODES;
	uint64_t weights = 0;

	if (stands_alone(compiler, node)) {
		g_ptr_array_add(nodes, (void *)node);
		return node->next;
	}
	for (; node; node = node->next) {
		if (!compile_is_needed(compiler, node) ||
		    (is_stored(node) && !compile_is_wanted(compiler, node->out[0])))
			continue;
		weights += weights_of(node);
		if (nodes->len &&
		    (node->in_cycle || is_stored(node) || stands_alone(compiler, node) ||
		     (goes_long(compiler) && most == MAX_LIGHT_NODES
			      ? weights > MAX_FRAGMENT_WEIGHTS
			      : nodes->len == most)))
			break;
		g_ptr_array_add(nodes, (void *)node);
	}
	return node;
}

/* A session packs only the weights that it holds itself. The others are shared between sessions. */
static GPtrArray *list_for(const struct compiler *compiler, struct fragment *fragment,
			   const struct node *reader, const struct value *value, uint64_t *weights)
{
	const struct tensor *tensor = value_constant(value);

	if (!tensor || !tensor_is_readable(tensor) || !dtype_bits(tensor->dtype))
		return fragment->inputs;
	if (tensor_bytes(tensor) <= SMALL_CONSTANT && tensor->storage != STORED_SPARSE)
		return fragment->constants;
	if (compiler->request->frugal || !(is_heavy(reader) || goes_long(compiler)) ||
	    *weights + tensor_bytes(tensor) > 2 * (uint64_t)MAX_FRAGMENT_WEIGHTS)
		return fragment->inputs;
	*weights += tensor_bytes(tensor);
	return fragment->weights;
}

/* A view has only the elements of what it shows, which are watched where they are made. */
static bool may_alarm(const struct compiler *compiler, const struct value *value)
{
	const struct node *node = value->producer;
	const struct fact *fact = shapes_fact(compiler->request->shapes, value);

	if (fact->kind == TYPE_TENSOR && fact->dtype && !dtype_can_alarm(fact->dtype))
		return false;
	return !node_traits(node)->view || node->op == OP_BIT_CAST || node->op == OP_DROPOUT ||
	       value != node->out[0] || !node_input(node, 0) || !node->in[0]->producer ||
	       value_constant(node->in[0]);
}

static bool leaves(const struct compiler *compiler, const struct value *value, GHashTable *members)
{
	for_each_use (use, value)
		if (!g_hash_table_contains(members, use->node))
			return true;
	return !value->uses || compile_is_wanted(compiler, value) ||
	       (compiler->request->grain == RUN_TO_WATCH && may_alarm(compiler, value));
}

static void find_ports(const struct compiler *compiler, struct fragment *fragment)
{
	g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	uint64_t weights = 0;

	for (guint i = 0; i < fragment->nodes->len; i++)
		g_hash_table_add(members, fragment->nodes->pdata[i]);
	for (guint i = 0; i < fragment->nodes->len; i++) {
		const struct node *node = fragment->nodes->pdata[i];

		g_ptr_array_set_size(reads, 0);
		node_reads(node, reads);
		for (guint k = 0; k < reads->len; k++) {
			struct value *value = reads->pdata[k];

			if (value && !g_hash_table_contains(members, value->producer) &&
			    g_hash_table_add(seen, value))
				g_ptr_array_add(list_for(compiler, fragment, node, value, &weights),
						value);
		}
		for (uint32_t k = 0; k < node->n_out; k++)
			if (node->out[k] && leaves(compiler, node->out[k], members))
				g_ptr_array_add(fragment->outputs, node->out[k]);
	}
}

/* The node of the fragment that reads the value, for a message. */
static const struct node *reader_of(const struct fragment *fragment, const struct value *value)
{
	for (guint i = 0; i < fragment->nodes->len; i++) {
		const struct node *node = fragment->nodes->pdata[i];

		for (uint32_t k = 0; k < node->n_in; k++)
			if (node->in[k] == value)
				return node;
	}
	return fragment->nodes->pdata[0];
}

static void emit_fragment(struct compiler *compiler, const struct fragment *fragment)
{
	const struct node *first = fragment->nodes->pdata[0];
	struct value **inputs = (struct value **)fragment->inputs->pdata;
	struct value **outputs = (struct value **)fragment->outputs->pdata;
	uint32_t *slots = arena_new(&compiler->arena, uint32_t, fragment->inputs->len);
	struct order order = { DO_RUN, .inputs = { fragment->inputs->len, slots },
			       .origin = { .count = fragment->nodes->len,
					   .is_whole = first->has_blocks } };
	g_autoptr(GError) error = NULL;

	for (guint i = 0; i < fragment->inputs->len; i++) {
		slots[i] = assembler_find(compiler->assembler, inputs[i]);
		if (slots[i] == NO_SLOT)
			slots[i] = *compile_reads(compiler, reader_of(fragment, inputs[i]),
						  &inputs[i], 1)
					    .at;
	}
	const struct node *culprit = first;
	const struct literal *code = fragment_code(compiler->fragments, fragment, &culprit, &error);

	if (!code ||
	    (order.argument = assembler_kernel(compiler->assembler, code, &error)) == NO_SLOT) {
		compile_fail(compiler, culprit, "%s", error->message);
		return;
	}
	if (fragment->nodes->len == 1 && node_traits(first)->view && order.inputs.count &&
	    inputs[0] == node_input(first, 0) && first->n_out == 1)
		order.flags = GIVES_VIEW;
	order.outputs = compile_writes(compiler, outputs, fragment->outputs->len);
	compile_emit(compiler, first, true, order);
	compile_computed(compiler, outputs, fragment->outputs->len);
}

const struct node *compile_fragment(struct compiler *compiler, const struct node *first)
{
	if (is_stored(first)) {
		if (compiler->request->grain >= RUN_BY_NODE)
			compile_emit(compiler, first, true, (struct order){ DO_NOTHING });
		compile_computed(compiler, first->out, 1);
		return first->next;
	}
	g_autoptr(GPtrArray) nodes = g_ptr_array_new(), inputs = g_ptr_array_new(),
			     constants = g_ptr_array_new(), weights = g_ptr_array_new(),
			     outputs = g_ptr_array_new();
	struct fragment fragment = { nodes,
				     inputs,
				     constants,
				     weights,
				     outputs,
				     compiler->request->feed->seed,
				     compiler->request->optimizes };
	const struct node *next = gather(compiler, first, nodes);

	find_ports(compiler, &fragment);
	if (outputs->len)
		emit_fragment(compiler, &fragment);
	return next;
}
