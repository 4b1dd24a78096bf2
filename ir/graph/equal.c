#include "ir/graph/equal.h"

#include "ir/graph/error.h"

enum {
	FIRST_PIECE = 4 << 10,
	LARGEST_PIECE = 128 << 10, /* two of them stay in the cache */
};

static enum sameness same_if(bool same)
{
	return same ? SAME : DIFFERENT;
}

static enum sameness both(enum sameness a, enum sameness b)
{
	return a == DIFFERENT || b == DIFFERENT ? DIFFERENT : MAX(a, b);
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
	return !size || !memcmp(a, b, size);
}

static bool same_blobs(const struct blob *a, const struct blob *b, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		if (a[i].size != b[i].size || !same_bytes(a[i].data, b[i].data, a[i].size))
			return false;
	return true;
}

/* Bytes that are stored plainly stay in their file; others are decoded whole. */
static const void *piece_of(const struct tensor *tensor, GBytes **decoded, uint64_t offset,
			    void *buffer, size_t size)
{
	if (tensor->storage == STORED_IN_FILE)
		return data_file_read(tensor->file, tensor->offset + offset, buffer, size, NULL)
			       ? buffer
			       : NULL;
	if (!*decoded)
		*decoded = tensor_read(tensor, NULL);
	return *decoded ? (const char *)g_bytes_get_data(*decoded, NULL) + offset : NULL;
}

static enum sameness compare_data(const struct tensor *a, const struct tensor *b)
{
	g_autoptr(GBytes) decoded_a = NULL, decoded_b = NULL;
	uint64_t size = tensor_bytes(a), piece = FIRST_PIECE;
	size_t room = MIN(size, LARGEST_PIECE);
	g_autofree char *buffers = g_malloc(2 * room + 1);

	for (uint64_t offset = 0; offset < size; offset += piece, piece = LARGEST_PIECE) {
		piece = MIN(piece, size - offset);
		const void *of_a = piece_of(a, &decoded_a, offset, buffers, piece);
		const void *of_b = piece_of(b, &decoded_b, offset, buffers + room, piece);

		if (!of_a || !of_b || interrupted)
			return CANNOT_TELL;
		if (!same_bytes(of_a, of_b, piece))
			return DIFFERENT;
	}
	return SAME;
}

bool tensors_have_one_shape(const struct tensor *a, const struct tensor *b)
{
	return a->rank == b->rank && same_bytes(a->dims, b->dims, a->rank * sizeof(*a->dims));
}

enum sameness tensors_compare(const struct tensor *a, const struct tensor *b)
{
	if (a == b)
		return SAME;
	if (a->dtype != b->dtype || !tensors_have_one_shape(a, b))
		return DIFFERENT;
	if (!tensor_is_readable(a) || !tensor_is_readable(b))
		return CANNOT_TELL;
	if (a->dtype != DTYPE_STRING)
		return compare_data(a, b);
	return a->strings && b->strings ? same_if(same_blobs(a->strings, b->strings, a->count))
					: CANNOT_TELL;
}

static enum sameness compare_literals(const struct literal *a, const struct literal *b)
{
	enum sameness result = SAME;

	if (a->kind != b->kind)
		return DIFFERENT;
	switch (a->kind) {
	case LITERAL_NONE:
		return SAME;
	case LITERAL_BOOL:
	case LITERAL_INT:
	case LITERAL_INPUT:
		return same_if(a->integer == b->integer);
	case LITERAL_FLOAT:
	case LITERAL_COMPLEX:
		return same_if(same_bytes(&a->number, &b->number,
					  (a->kind == LITERAL_FLOAT ? 1 : 2) * sizeof(double)));
	case LITERAL_STRING:
	case LITERAL_DEVICE:
		return same_if(same_blobs(&a->text, &b->text, 1));
	case LITERAL_OBJECT:
		return same_blobs(&a->text, &b->text, 1) ? CANNOT_TELL : DIFFERENT;
	case LITERAL_TENSOR:
		return tensors_compare(a->tensor, b->tensor);
	default:
		for (uint32_t i = 0; i < MIN(a->count, b->count) && result != DIFFERENT; i++)
			result = both(result, compare_literals(&a->items[i], &b->items[i]));
		return a->count == b->count ? result : DIFFERENT;
	}
}

static enum sameness compare_attr(const struct attr *a, const struct attr *b)
{
	enum sameness result = SAME;

	if (!b || a->kind != b->kind || a->is_list != b->is_list || a->count != b->count ||
	    g_strcmp0(a->reference, b->reference))
		return DIFFERENT;
	if (a->kind == ATTR_INT)
		return same_if(same_bytes(a->ints, b->ints, a->count * sizeof(*a->ints)));
	if (a->kind == ATTR_FLOAT)
		return same_if(same_bytes(a->floats, b->floats, a->count * sizeof(*a->floats)));
	if (a->kind == ATTR_STRING)
		return same_if(same_blobs(a->strings, b->strings, a->count));
	if (a->kind == ATTR_LITERAL)
		return compare_literals(a->literal, b->literal);
	for (uint32_t i = 0; i < a->count; i++) {
		if (a->kind == ATTR_TENSOR)
			result = both(result, tensors_compare(a->tensors[i], b->tensors[i]));
		else if (a->kind == ATTR_TYPE)
			result = both(result, same_if(same_blobs(&a->types[i]->encoded,
								 &b->types[i]->encoded, 1)));
		else
			result = both(result, CANNOT_TELL);
	}
	return result;
}

enum sameness node_attrs_compare(const struct node *a, const struct node *b)
{
	enum sameness result = same_if(a->n_attrs == b->n_attrs);

	for (uint32_t i = 0; i < a->n_attrs && result != DIFFERENT; i++)
		result = node_attr(a, b->attrs[i].name)
				 ? both(result,
					compare_attr(&a->attrs[i], node_attr(b, a->attrs[i].name)))
				 : DIFFERENT;
	return result;
}

uint64_t tensor_type_hash(const struct tensor *tensor)
{
	uint64_t hash = hash_mix(hash_mix(0, tensor->dtype), tensor->rank);

	for (int i = 0; i < tensor->rank; i++)
		hash = hash_mix(hash, tensor->dims[i]);
	return hash;
}

uint64_t tensor_hash(const struct tensor *tensor, uint64_t bytes)
{
	bool has_data = dtype_bits(tensor->dtype) && tensor_is_readable(tensor);
	uint64_t hash = tensor_type_hash(tensor);
	uint64_t size = has_data ? MIN(bytes, tensor_bytes(tensor)) : 0;
	g_autofree char *buffer = g_malloc(MIN(size, LARGEST_PIECE));
	g_autoptr(GBytes) decoded = NULL;

	for (uint64_t offset = 0; offset < size && !interrupted; offset += LARGEST_PIECE) {
		size_t piece = MIN(LARGEST_PIECE, size - offset);
		const char *data = piece_of(tensor, &decoded, offset, buffer, piece);

		for (size_t at = 0; data && at < piece; at += sizeof(hash)) {
			uint64_t word = 0;

			memcpy(&word, data + at, MIN(sizeof(word), piece - at));
			hash = hash_mix(hash, word);
		}
	}
	return hash;
}

bool tensor_is_uniform(const struct tensor *tensor, double *number)
{
	size_t width = dtype_bits(tensor->dtype) / 8;
	bool is_real = dtype_is_float(tensor->dtype) || dtype_is_integer(tensor->dtype) ||
		       tensor->dtype == DTYPE_BOOL;
	uint64_t size = tensor_bytes(tensor), first = 0;
	g_autoptr(GBytes) decoded = NULL;
	char buffer[FIRST_PIECE];

	if (!is_real || !width || !size || !tensor_is_readable(tensor))
		return false;
	for (uint64_t offset = 0; offset < size; offset += FIRST_PIECE) {
		size_t piece = MIN(FIRST_PIECE, size - offset);
		const char *data = piece_of(tensor, &decoded, offset, buffer, piece);

		if (data && !offset)
			memcpy(&first, data, width);
		if (!data || !same_bytes(data, &first, width) ||
		    !same_bytes(data, data + width, piece - width))
			return false;
	}
	*number = dtype_load_real(tensor->dtype, &first, 0);
	return true;
}

static uint64_t literal_hash(const struct literal *literal)
{
	uint64_t hash = hash_mix(0, literal->kind);

	for_each_item (item, literal)
		hash = hash_mix(hash, literal_hash(item));
	if (literal->kind == LITERAL_FLOAT)
		return hash_mix(hash, dtype_load_int(DTYPE_INT64, &literal->number.real, 0));
	if (literal->kind == LITERAL_TENSOR)
		return tensor_type_hash(literal->tensor);
	if (literal->kind == LITERAL_INPUT)
		return hash_mix(hash, literal->integer);
	return hash_mix(hash_mix(hash, literal_as_int(literal, 0)),
			g_str_hash(literal_as_string(literal, "")));
}

static uint64_t item_hash(const struct attr *attr, uint32_t i)
{
	switch (attr->kind) {
	case ATTR_INT:
		return attr->ints[i];
	case ATTR_FLOAT:
		return dtype_load_int(DTYPE_UINT32, attr->floats, i);
	case ATTR_STRING:
		return g_str_hash(attr->strings[i].data);
	case ATTR_TENSOR:
		return tensor_type_hash(attr->tensors[i]);
	case ATTR_LITERAL:
		return literal_hash(attr->literal);
	default:
		return 0;
	}
}

uint64_t node_attrs_hash(const struct node *node)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < node->n_attrs; i++) {
		uint64_t hash = g_str_hash(node->attrs[i].name);

		for (uint32_t k = 0; k < node->attrs[i].count; k++)
			hash = hash_mix(hash, item_hash(&node->attrs[i], k));
		sum += hash;
	}
	return sum;
}
