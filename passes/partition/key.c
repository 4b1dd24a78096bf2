#include "passes/partition/key.h"

#include "ir/graph/equal.h"

#include <inttypes.h>

static uint64_t add_text(uint64_t hash, const char *text)
{
	size_t length = strlen(text), done = 0;
	uint64_t word;

	for (; done + sizeof(word) <= length; done += sizeof(word)) {
		memcpy(&word, text + done, sizeof(word));
		hash = hash_mix(hash, GUINT64_FROM_LE(word));
	}
	for (word = length; done < length; done++)
		word = word << 8 | (unsigned char)text[done];
	return hash_mix(hash, word);
}

static uint64_t add_values(uint64_t hash, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		hash = add_text(hash, values[i] ? values[i]->name : "");
		if (values[i] && values[i]->tensor)
			hash = hash_mix(hash, tensor_type_hash(values[i]->tensor));
	}
	return hash_mix(hash, count);
}

static uint64_t add_node(uint64_t hash, const struct node *node)
{
	const struct block *block;

	hash = hash_mix(add_text(hash, node->type->name), node_attrs_hash(node));
	hash = add_values(add_values(hash, node->in, node->n_in), node->out, node->n_out);
	for (uint32_t i = 0; node->has_blocks && (block = node_block(node, i)); i++)
		for_each_node (nested, block)
			hash = add_node(hash, nested);
	return hash;
}

struct key group_key(struct node *const *members, uint32_t count, GHashTable *taken)
{
	uint64_t hash = 0;
	struct key key;

	for (uint32_t i = 0; i < count; i++)
		hash = add_node(hash, members[i]);
	do {
		hash = hash_mix(hash, count);
		g_snprintf(key.text, sizeof(key.text), "%016" PRIx64, hash);
	} while (g_hash_table_contains(taken, key.text));
	return key;
}
