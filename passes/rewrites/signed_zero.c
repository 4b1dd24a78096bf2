#include "passes/rewrites/signed_zero.h"

#include "passes/rewrites/fusion.h"

static bool operand_is_number(struct rewriter *rw, const struct node *node, uint32_t index,
			      double *number)
{
	return constant_number(rw, node_input(node, index), MAX_RANK, number);
}

/* The inputs in which -0 for 0 can give another number. */
static input_set telling_inputs(struct rewriter *rw, const struct node *node)
{
	double number;

	switch (node->op) {
	case OP_DIV:
		return INPUT(1);
	case OP_POW:
		return operand_is_number(rw, node, 1, &number) && number >= 0 ? 0 : INPUT(0);
	case OP_CAST:
		return attr_int(node_attr(node, "to"), DTYPE_STRING) == DTYPE_STRING ? INPUT(0) : 0;
	case OP_CAST_LIKE:
		return INPUT(0);
	case OP_QUANTIZE_LINEAR:
		return INPUT(1);
	case OP_BIT_CAST:
	case OP_CALL:
	case OP_RECIPROCAL:
	case OP_UNKNOWN:
		return ALL_INPUTS;
	default:
		return node->has_blocks ? ALL_INPUTS : 0;
	}
}

/* Whether its outputs are the same, to the bit, for either zero. */
static bool forgets_sign(struct rewriter *rw, const struct node *node)
{
	double number;

	switch (node->op) {
	case OP_ADD:
		return (operand_is_number(rw, node, 0, &number) && number != 0) ||
		       (operand_is_number(rw, node, 1, &number) && number != 0);
	case OP_POW:
		return operand_is_number(rw, node, 1, &number) && number == 2;
	case OP_ABS:
	case OP_EQUAL:
	case OP_EXP:
	case OP_GREATER:
	case OP_LESS:
	case OP_REDUCE_L2:
	case OP_SHAPE:
	case OP_SIGMOID:
	case OP_SIZE:
	case OP_SOFTMAX:
		return true;
	default:
		return false;
	}
}

static void add_inputs(GPtrArray *pending, const struct node *node, input_set inputs)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && input_set_has(inputs, i))
			g_ptr_array_add(pending, node->in[i]);
}

struct bitset *values_with_telling_zeros(struct rewriter *rw)
{
	struct bitset *telling = bitset_new(rw->graph->values->len);
	g_autofree struct bitset *passed = bitset_new(rw->graph->nodes->len);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	for_each_graph_node (node, rw->graph) {
		const struct block *block;

		add_inputs(pending, node, telling_inputs(rw, node));
		for (uint32_t i = 0; node->has_blocks && (block = node_block(node, i)); i++)
			add_inputs(pending, &block->ret, ALL_INPUTS);
	}
	while (pending->len) {
		const struct value *value = g_ptr_array_steal_index(pending, pending->len - 1);
		const struct node *node = value->producer;

		bitset_add(telling, value->id);
		if (node && bitset_add(passed, node->id) && !forgets_sign(rw, node))
			add_inputs(pending, node, ALL_INPUTS);
	}
	return telling;
}
