/*
 * Nodes come in topological order, so by a node's turn its inputs have been merged, and one sweep
 * finds whole repeated subgraphs.
 */
#include "passes/pass.h"
#include "passes/rewrites/likeness.h"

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

static uint64_t hash_attr(const struct attr *attr)
{
	uint64_t hash = g_str_hash(attr->name);

	if (attr->kind == ATTR_INT)
		return hash_add_bytes(hash, attr->ints, attr->count * sizeof(*attr->ints));
	if (attr->kind == ATTR_FLOAT)
		return hash_add_bytes(hash, attr->floats, attr->count * sizeof(*attr->floats));
	for (uint32_t i = 0; i < attr->count; i++)
		hash = attr->kind == ATTR_STRING
			       ? hash_add_bytes(hash, attr->strings[i].data, attr->strings[i].size)
			       : hash_add(hash, tensor_hash(attr->tensors[i], HASHED_TENSOR_BYTES));
	return hash;
}

static guint hash_node(gconstpointer key)
{
	const struct node *node = key;
	uint64_t hash = hash_add(1, node->op), unordered = 0;

	for (uint32_t i = 0; i < node->n_in; i++) {
		uint64_t id = node->in[i] ? node->in[i]->id + 1 : 0;

		if (commutes(node))
			unordered += hash_add(0, id);
		else
			hash = hash_add(hash, id);
	}
	for (uint32_t i = 0; i < node->n_attrs; i++)
		unordered += hash_attr(&node->attrs[i]);
	return (guint)hash_add(hash, unordered);
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
	return !size || memcmp(a, b, size) == 0;
}

static bool same_attr(const struct attr *a, const struct attr *b)
{
	if (!b || a->kind != b->kind || a->is_list != b->is_list || a->count != b->count)
		return false;
	if (a->kind == ATTR_INT)
		return same_bytes(a->ints, b->ints, a->count * sizeof(*a->ints));
	if (a->kind == ATTR_FLOAT)
		return same_bytes(a->floats, b->floats, a->count * sizeof(*a->floats));
	for (uint32_t i = 0; i < a->count; i++) {
		if (a->kind == ATTR_TENSOR
			    ? !tensors_equal(a->tensors[i], b->tensors[i])
			    : a->strings[i].size != b->strings[i].size ||
				      !same_bytes(a->strings[i].data, b->strings[i].data,
						  a->strings[i].size))
			return false;
	}
	return true;
}

static gboolean same_node(gconstpointer left, gconstpointer right)
{
	const struct node *a = left, *b = right;

	if (a->type != b->type || a->n_in != b->n_in || a->n_out != b->n_out ||
	    a->n_attrs != b->n_attrs)
		return false;
	if (!same_bytes(a->in, b->in, a->n_in * sizeof(*a->in)) &&
	    !(commutes(a) && a->in[0] == b->in[1] && a->in[1] == b->in[0]))
		return false;
	for (uint32_t i = 0; i < a->n_out; i++)
		if (!a->out[i] != !b->out[i])
			return false;
	for (uint32_t i = 0; i < a->n_attrs; i++)
		if (!same_attr(&a->attrs[i], node_attr(b, a->attrs[i].name)))
			return false;
	return true;
}

static bool is_comparable(const struct attr *attr)
{
	if (attr->reference)
		return false;
	for (uint32_t i = 0; attr->kind == ATTR_TENSOR && i < attr->count; i++)
		if (!tensor_is_comparable(attr->tensors[i]))
			return false;
	return attr->kind == ATTR_INT || attr->kind == ATTR_FLOAT || attr->kind == ATTR_STRING ||
	       attr->kind == ATTR_TENSOR;
}

/* An unknown op may be random or keep state, and a function may hold one. */
static bool takes_part(const struct node *node)
{
	if (node->op == OP_UNKNOWN || node->op == OP_CALL || node_is_unused(node))
		return false;
	for (uint32_t i = 0; i < node->n_attrs; i++)
		if (!is_comparable(&node->attrs[i]))
			return false;
	return !node_is_random(node);
}

static const char *merge_with_earlier(struct rewriter *rw, struct node *node)
{
	if (!takes_part(node))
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

static void end(void *state)
{
	g_hash_table_unref(state);
}

const struct pass pass_eliminate_common_subexpressions = {
	.name = "eliminate-common-subexpressions",
	.summary = "keep one of several nodes that compute the same",
	.rewrite = merge_with_earlier,
	.begin = begin,
	.end = end,
};
