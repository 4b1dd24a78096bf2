/*
 * Nodes come in topological order, so by a node's turn its inputs have been merged, and one sweep
 * finds whole repeated subgraphs.
 */
#include "ir/graph/equal.h"
#include "ir/graph/uninitialized.h"
#include "passes/pass.h"
#include "passes/rewrites/torch_simplify.h"

enum {
	HASHED_TENSOR_BYTES = 256,
	FIRST_SYMMETRIC_BROADCAST = 7,
};

static bool commutes(const struct node *node)
{
	switch (node->op) {
	case OP_ADD:
	case OP_AND:
	case OP_BITWISE_AND:
	case OP_BITWISE_OR:
	case OP_BITWISE_XOR:
	case OP_EQUAL:
	case OP_MUL:
	case OP_OR:
	case OP_XOR:
		return node->type->opset >= FIRST_SYMMETRIC_BROADCAST;
	default:
		return false;
	}
}

static guint hash_node(gconstpointer key)
{
	const struct node *node = key;
	uint64_t hash = hash_mix(1, node->op), unordered = node_attrs_hash(node);

	for (uint32_t i = 0; i < node->n_in; i++) {
		uint64_t id = node->in[i] ? node->in[i]->id + 1 : 0;

		if (commutes(node))
			unordered += hash_mix(0, id);
		else
			hash = hash_mix(hash, id);
	}
	for (uint32_t i = 0; i < node->n_attrs; i++)
		if (node->attrs[i].kind == ATTR_TENSOR)
			unordered += tensor_hash(node->attrs[i].tensors[0], HASHED_TENSOR_BYTES);
	return (guint)hash_mix(hash, unordered);
}

static gboolean same_node(gconstpointer left, gconstpointer right)
{
	const struct node *a = left, *b = right;

	if (a->type != b->type || a->n_in != b->n_in || a->n_out != b->n_out)
		return false;
	bool swapped = commutes(a) && a->in[0] != b->in[0];

	for (uint32_t i = 0; i < a->n_in; i++)
		if (a->in[i] != b->in[swapped ? !i : i])
			return false;
	/* An empty list of ints is no empty list of tensors. */
	for (uint32_t i = 0; i < a->n_out; i++)
		if (!a->out[i] != !b->out[i] ||
		    g_strcmp0(value_spelling(a->out[i]), value_spelling(b->out[i])))
			return false;
	return node_attrs_compare(a, b) == SAME;
}

/* Those that the hash cannot tell apart would make the sweep quadratic. */
static bool is_comparable(const struct attr *attr)
{
	if (attr->kind != ATTR_TENSOR)
		return attr->kind != ATTR_BLOCK && attr->kind != ATTR_TYPE;
	const struct tensor *tensor = attr->count == 1 ? attr->tensors[0] : NULL;

	return tensor && tensor_is_readable(tensor) && dtype_bits(tensor->dtype) &&
	       tensor->storage != STORED_SPARSE;
}

/* An unknown op may be random or keep state, and a function may hold one. */
static bool takes_part(const struct node *node)
{
	if (node->op == OP_UNKNOWN || node->op == OP_CALL || node_is_unused(node))
		return false;
	if (node_is_placeholder(node) || value_is_uninitialized(node_output(node, 0)))
		return false;
	for (uint32_t i = 0; i < node->n_attrs; i++)
		if (!is_comparable(&node->attrs[i]))
			return false;
	return !node_is_random(node);
}

static const char *merge_with_earlier(struct rewriter *rw, struct node *node)
{
	if (!takes_part(node) || (graph_is_torch(rw->graph) && !torch_is_repeatable(rw, node)))
		return NULL;
	const struct node *earlier = g_hash_table_lookup(rw->state, node);

	if (!earlier || !earlier->attached || !block_is_within(node->block, earlier->block)) {
		g_hash_table_add(rw->state, node);
		return NULL;
	}
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && !rw_can_replace(node->out[i], earlier->out[i]))
			return NULL;
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i])
			rw_replace(rw, node->out[i], earlier->out[i]);
	return "an earlier node computes the same";
}

static void *begin(struct rewriter *rw G_GNUC_UNUSED)
{
	return g_hash_table_new(hash_node, same_node);
}

const struct pass pass_eliminate_common_subexpressions = {
	.name = "eliminate-common-subexpressions",
	.summary = "keep one of several nodes that compute the same",
	.knows_paddle = true,
	.rewrite = merge_with_earlier,
	.begin = begin,
	.end = (GDestroyNotify)g_hash_table_unref,
};
