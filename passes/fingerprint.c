#include "passes/fingerprint.h"

#include "ir/graph/equal.h"

static uint64_t inputs_hash(const struct node *node, const uint64_t *hashes)
{
	uint64_t hash = 0;

	for (uint32_t i = 0; i < node->n_in; i++)
		hash = hash_mix(hash, node->in[i] ? hashes[node->in[i]->id] : 0);
	return hash;
}

static uint64_t block_hash(const struct block *block, uint64_t depth, uint64_t *hashes);

static uint64_t attrs_hash(const struct attr *attrs, uint32_t count, uint64_t depth,
			   uint64_t *hashes)
{
	uint64_t sum = node_attrs_hash(&(struct node){ .attrs = attrs, .n_attrs = count });

	for (const struct attr *attr = attrs; count--; attr++) {
		uint64_t hash = hash_mix(g_str_hash(attr->name),
					 attr->reference ? g_str_hash(attr->reference) : 0);

		for (uint32_t i = 0; attr->kind == ATTR_TENSOR && i < attr->count; i++)
			hash = hash_mix(hash, tensor_hash(attr->tensors[i], UINT64_MAX));
		for (uint32_t i = 0; attr->kind == ATTR_BLOCK && i < attr->count; i++)
			hash = hash_mix(hash, block_hash(attr->blocks[i], depth + 1, hashes));
		sum += hash;
	}
	return sum;
}

static uint64_t block_hash(const struct block *block, uint64_t depth, uint64_t *hashes)
{
	for (uint32_t i = 0; i < block->n_inputs; i++)
		hashes[block->inputs[i]->id] = hash_mix(hash_mix(1, depth), i);
	for (uint32_t i = 0; i < block->n_params; i++)
		if (block->params[i]->tensor)
			hashes[block->params[i]->id] =
				tensor_hash(block->params[i]->tensor, UINT64_MAX);
	for_each_node (node, block) {
		uint64_t hash = hash_mix(g_str_hash(node->type->name), inputs_hash(node, hashes));

		hash = hash_mix(hash, attrs_hash(node->attrs, node->n_attrs, depth, hashes));
		for (uint32_t i = 0; i < node->n_out; i++)
			if (node->out[i])
				hashes[node->out[i]->id] = hash_mix(hash, i);
	}
	return inputs_hash(&block->ret, hashes);
}

uint64_t function_fingerprint(const struct function *function, uint64_t *hashes)
{
	return hash_mix(block_hash(function->body, 0, hashes),
			attrs_hash(function->attrs, function->n_attrs, 0, hashes));
}
