#include "passes/rewrites/folding.h"

#include "ir/graph/paddle.h"
#include "passes/paddle_edits.h"

/* A value with more uses is taken to stay, which keeps a sweep linear. */
enum {
	MAX_USES_SEARCHED = 256
};

static bool doomed_has(const struct doomed *doomed, const struct node *node)
{
	for (int i = 0; i < doomed->count; i++)
		if (doomed->nodes[i] == node)
			return true;
	return false;
}

bool doomed_read_alone(const struct doomed *doomed, const struct value *value)
{
	int searched = 0;

	for_each_use (use, value)
		if (searched++ == MAX_USES_SEARCHED || !doomed_has(doomed, use->node))
			return false;
	return true;
}

static bool goes_too(const struct doomed *doomed, const struct node *node, struct value_list kept)
{
	if (node->n_out > MAX_DOOMED || doomed_has(doomed, node))
		return false;
	for (uint32_t i = 0; i < kept.count; i++)
		if (kept.at[i]->producer == node)
			return false;
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && !doomed_read_alone(doomed, node->out[i]))
			return false;
	return true;
}

void doomed_find(struct doomed *doomed, const struct node *node, struct value_list kept)
{
	doomed->nodes[0] = node;
	doomed->count = 1;
	for (int i = 0; i < doomed->count; i++) {
		node = doomed->nodes[i];
		for (uint32_t k = 0; k < node->n_in && doomed->count < MAX_DOOMED; k++) {
			const struct node *producer = node->in[k] ? node->in[k]->producer : NULL;

			if (producer && goes_too(doomed, producer, kept))
				doomed->nodes[doomed->count++] = producer;
		}
	}
}

bool node_unpacks_weights(struct rewriter *rw, const struct node *node)
{
	if (node->op != OP_CAST && node->op != OP_CAST_LIKE)
		return node_traits(node)->family == FAMILY_QUANTIZATION;
	const struct fact *in = rw_fact(rw, node->in[0]);
	int bits = dtype_bits(in->dtype);

	return bits < 32 && in->dtype != DTYPE_BOOL && dims_product(in->shape) != 1 &&
	       dtype_bits(rw_fact(rw, node->out[0])->dtype) > bits;
}

static bool is_all_numbers(const struct fact *fact)
{
	if (fact->kind != TYPE_TENSOR || !dims_all_const(fact->shape) ||
	    dtype_bits(fact->dtype) < 8 || !fact_is_constant(fact))
		return false;
	return !dtype_is_float(fact->dtype) || dtype_bits(fact->dtype) >= 16;
}

static const struct tensor *tensor_of_fact(struct rewriter *rw, const struct fact *fact)
{
	void *data;
	struct tensor *tensor =
		rw_new_tensor(rw, fact->dtype, fact->shape.count, fact->shape.at, &data);

	for (int i = 0; tensor && i < fact->n_contents; i++) {
		struct element element = fact->contents[i];

		if (!dtype_is_float(fact->dtype))
			dtype_store_int(fact->dtype, data, i, element.dim);
		else
			dtype_store_real(fact->dtype, data, i, element_to_real(element));
	}
	return tensor;
}

bool fold_from_facts(struct rewriter *rw, struct node *node)
{
	if (node->op == OP_CONSTANT || (op_type_is_paddle(node->type) && !node->n_in) ||
	    node_is_unused(node))
		return false;
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && node->out[i]->uses &&
		    !is_all_numbers(rw_fact(rw, node->out[i])))
			return false;
	if (node_unpacks_weights(rw, node) || node_is_random(node))
		return false;
	g_autofree const struct tensor **tensors = g_new0(const struct tensor *, node->n_out);

	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && node->out[i]->uses &&
		    !(tensors[i] = tensor_of_fact(rw, rw_fact(rw, node->out[i]))))
			return false;
	for (uint32_t i = 0; i < node->n_out && graph_is_paddle(rw->graph); i++)
		if (tensors[i] && !paddle_can_store(rw, tensors[i]))
			return false;
	rw_replace_with_constants(rw, node, tensors);
	return true;
}
