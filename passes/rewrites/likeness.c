#include "passes/rewrites/likeness.h"

#include "ir/graph/error.h"

enum {
	PIECE_BYTES = 1 << 20,
	/* Varints can only be read whole. */
	MAX_VARINT_BYTES = 8 << 20,
};

bool tensor_is_comparable(const struct tensor *tensor)
{
	return dtype_bits(tensor->dtype) && tensor_is_readable(tensor) &&
	       tensor->storage != STORED_SPARSE &&
	       (tensor->storage != STORED_AS_VARINTS || tensor_bytes(tensor) <= MAX_VARINT_BYTES);
}

/* The next piece from `offset` on, which ends by `end`; NULL if it cannot be read. */
static GBytes *read_piece(const struct tensor *tensor, uint64_t offset, uint64_t end)
{
	size_t size = MIN(end - offset, PIECE_BYTES);

	if (interrupted)
		return NULL;
	if (tensor->storage != STORED_IN_FILE) {
		g_autoptr(GBytes) whole = tensor_read(tensor, NULL);

		return whole ? g_bytes_new_from_bytes(whole, offset, size) : NULL;
	}
	g_autofree void *piece = g_malloc(size);

	if (!data_file_read(tensor->file, tensor->offset + offset, piece, size, NULL))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&piece), size);
}

uint64_t hash_add_bytes(uint64_t hash, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	size_t at = 0;

	for (uint64_t word; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		hash = hash_add(hash, word);
	}
	for (; at < size; at++)
		hash = hash_add(hash, bytes[at]);
	return hash;
}

uint64_t tensor_hash(const struct tensor *tensor, uint64_t bytes)
{
	uint64_t hash = hash_add_bytes(hash_add(1, tensor->dtype), tensor->dims,
				       tensor->rank * sizeof(*tensor->dims));
	uint64_t end = tensor_is_comparable(tensor) ? MIN(bytes, tensor_bytes(tensor)) : 0;

	for (uint64_t offset = 0; offset < end; offset += PIECE_BYTES) {
		g_autoptr(GBytes) piece = read_piece(tensor, offset, end);

		if (!piece)
			break;
		hash = hash_add_bytes(hash, g_bytes_get_data(piece, NULL), g_bytes_get_size(piece));
	}
	return hash;
}

bool tensors_equal(const struct tensor *a, const struct tensor *b)
{
	if (a->dtype != b->dtype || a->rank != b->rank || !tensor_is_comparable(a) ||
	    !tensor_is_comparable(b))
		return false;
	for (int i = 0; i < a->rank; i++)
		if (a->dims[i] != b->dims[i])
			return false;
	for (uint64_t offset = 0, end = tensor_bytes(a); offset < end; offset += PIECE_BYTES) {
		g_autoptr(GBytes) left = read_piece(a, offset, end);
		g_autoptr(GBytes) right = read_piece(b, offset, end);

		if (!left || !right || !g_bytes_equal(left, right))
			return false;
	}
	return true;
}
