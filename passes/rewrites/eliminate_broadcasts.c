/* An elementwise op broadcasts its operands itself, so one need not be expanded first. */
#include "passes/rewrites/movement.h"

/* From here on, all the ops below broadcast as NumPy does. */
enum {
	FIRST_FULL_BROADCAST = 8
};

static bool is_absorbed(struct rewriter *rw, const struct node *node, const struct value *operand)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] != operand && absorbs(rw, node->in[i], operand))
			return true;
	return false;
}

/* The scalar that a ConstantOfShape repeats; NULL if it cannot be read. */
static struct value *add_filling(struct rewriter *rw, const struct node *fill)
{
	const struct tensor *filling = rw_filling(rw, fill);
	g_autoptr(GBytes) bytes = filling ? tensor_read(filling, NULL) : NULL;

	if (!bytes)
		return NULL;
	return rw_add_constant(rw, "value",
			       tensor_new(&rw->graph->arena, filling->dtype, 0, NULL,
					  g_bytes_get_data(bytes, NULL)));
}

static const char *eliminate_broadcast(struct rewriter *rw, struct node *node)
{
	if (node->type->opset < FIRST_FULL_BROADCAST || node->n_in > MAX_FAN)
		return NULL;
	for (uint32_t i = 0; i < node->n_in; i++) {
		const struct node *expand = rw_producer(rw, node->in[i], OP_EXPAND);
		const struct node *fill = rw_producer(rw, node->in[i], OP_CONSTANT_OF_SHAPE);

		if (!(expand || fill) || !is_absorbed(rw, node, node->in[i]))
			continue;
		struct value *small = expand ? expand->in[0] : add_filling(rw, fill);

		if (small) {
			rw_set_input(rw, node, i, small);
			return "another operand has the full shape already";
		}
	}
	return NULL;
}

const struct pass pass_eliminate_broadcasts = {
	.name = "eliminate-broadcasts",
	.summary = "leave it to an elementwise op to broadcast its operand",
	.match = OPS(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_AND, OP_OR, OP_XOR, OP_EQUAL, OP_LESS,
		     OP_LESS_OR_EQUAL, OP_GREATER, OP_GREATER_OR_EQUAL, OP_SUM, OP_WHERE),
	.rewrite = eliminate_broadcast,
};
