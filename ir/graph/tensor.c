#include "ir/graph/tensor.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

int64_t checked_element_count(const int64_t *dims, size_t rank)
{
	int64_t extent = 1, count = 1;

	for (size_t i = 0; i < rank; i++) {
		if (dims[i] < 0 || __builtin_mul_overflow(extent, MAX(dims[i], 1), &extent) ||
		    extent > MAX_ELEMENTS)
			return -1;
		count *= dims[i];
	}
	return count;
}

struct tensor *tensor_new(struct arena *arena, enum dtype dtype, int rank, const int64_t *dims,
			  const void *data)
{
	struct tensor *tensor = arena_new(arena, struct tensor, 1);

	tensor->dtype = dtype;
	tensor->source_dtype = dtype;
	tensor->rank = rank;
	tensor->dims = arena_copy(arena, dims, rank * sizeof(*dims));
	tensor->count = 1;
	for (int i = 0; i < rank; i++)
		tensor->count *= dims[i];
	tensor->length = dtype_bytes(dtype, tensor->count);
	tensor->data = arena_copy(arena, data, tensor->length);
	return tensor;
}

uint64_t tensor_bytes(const struct tensor *tensor)
{
	uint64_t bytes = dtype_bytes(tensor->dtype, tensor->count);

	for (uint64_t i = 0; tensor->strings && i < tensor->length; i++)
		bytes += tensor->strings[i].size;
	return bytes;
}

bool tensor_is_readable(const struct tensor *tensor)
{
	if (tensor->defect)
		return false;
	if (tensor->storage == STORED_SPARSE)
		return tensor->dtype != DTYPE_STRING && tensor_is_readable(tensor->sparse_values) &&
		       tensor_is_readable(tensor->sparse_indices);
	return !tensor->file || !tensor->file->unavailable;
}

static uint8_t *allocate(uint64_t size, GError **err)
{
	uint8_t *bytes = g_try_malloc0(size + 1);

	if (!bytes)
		error_set(err, "not enough memory for a tensor of %" G_GUINT64_FORMAT " bytes",
			  size);
	return bytes;
}

static GBytes *read_stored(const struct tensor *tensor, GError **err)
{
	g_autofree uint8_t *bytes = allocate(tensor->length, err);

	if (!bytes || !data_file_read(tensor->file, tensor->offset, bytes, tensor->length, err))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), tensor->length);
}

static GBytes *read_varints(const struct tensor *tensor, GError **err)
{
	uint64_t size = tensor_bytes(tensor), filled = 0, word = 0;
	size_t width = MAX(dtype_bits(tensor->dtype) / 8, 1);
	g_autoptr(GBytes) stored = read_stored(tensor, err);
	g_autofree uint8_t *bytes = stored ? allocate(size, err) : NULL;
	int shift = 0;

	if (!bytes)
		return NULL;
	const uint8_t *at = g_bytes_get_data(stored, NULL), *end = at + tensor->length;

	for (; at < end && filled < size && shift < 64; at++) {
		word |= (uint64_t)(*at & 0x7f) << shift;
		shift += 7;
		if (*at < 0x80) {
			memcpy(bytes + filled, &word, width);
			filled += width;
			word = shift = 0;
		}
	}
	if (at != end || filled != size) {
		error_set(err, "the stored elements do not match the tensor's shape");
		return NULL;
	}
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

/* Indices are either flat, one for each value, or a row of coordinates for each. -1 if outside. */
static int64_t sparse_position(const struct tensor *tensor, const void *indices, int64_t entry)
{
	bool flat = tensor->sparse_indices->rank == 1;
	int columns = flat ? 1 : tensor->rank;
	int64_t position = 0;

	for (int i = 0; i < columns; i++) {
		int64_t index = dtype_load_int(DTYPE_INT64, indices, entry * columns + i);
		int64_t size = flat ? tensor->count : tensor->dims[i];

		if (index < 0 || index >= size)
			return -1;
		position = position * size + index;
	}
	return position;
}

static GBytes *read_sparse(const struct tensor *tensor, GError **err)
{
	size_t width = dtype_bits(tensor->dtype) / 8;
	g_autoptr(GBytes) values = tensor_read(tensor->sparse_values, err);
	g_autoptr(GBytes) indices = values ? tensor_read(tensor->sparse_indices, err) : NULL;
	g_autofree uint8_t *bytes = indices ? allocate(tensor_bytes(tensor), err) : NULL;

	if (!bytes)
		return NULL;
	for (int64_t i = 0; i < tensor->sparse_values->count; i++) {
		int64_t position = sparse_position(tensor, g_bytes_get_data(indices, NULL), i);

		if (position < 0) {
			error_set(err, "a sparse index lies outside the tensor");
			return NULL;
		}
		memcpy(bytes + position * width,
		       (const char *)g_bytes_get_data(values, NULL) + i * width, width);
	}
	return g_bytes_new_take(g_steal_pointer(&bytes), tensor_bytes(tensor));
}

static void gather(const struct tensor *tensor, const char *from, uint8_t *to)
{
	size_t width = dtype_bits(tensor->dtype) / 8;
	g_autofree int64_t *index = g_new0(int64_t, tensor->rank);
	int64_t place = 0;

	for (int64_t i = 0; i < tensor->count; i++) {
		memcpy(to + i * width, from + place * width, width);
		for (int axis = tensor->rank - 1; axis >= 0; axis--) {
			if (++index[axis] < tensor->dims[axis]) {
				place += tensor->strides[axis];
				break;
			}
			place -= (tensor->dims[axis] - 1) * tensor->strides[axis];
			index[axis] = 0;
		}
	}
}

static GBytes *read_strided(const struct tensor *tensor, GError **err)
{
	g_autoptr(GBytes) stored = tensor->file ? read_stored(tensor, err)
						: g_bytes_new_static(tensor->data, tensor->length);
	uint8_t *bytes = stored ? allocate(tensor_bytes(tensor), err) : NULL;

	if (!bytes)
		return NULL;
	gather(tensor, g_bytes_get_data(stored, NULL), bytes);
	return g_bytes_new_take(bytes, tensor_bytes(tensor));
}

GBytes *tensor_read(const struct tensor *tensor, GError **err)
{
	if (tensor->defect) {
		error_set(err, "%s", tensor->defect);
		return NULL;
	}
	if (tensor->dtype == DTYPE_STRING && tensor->storage == STORED_SPARSE) {
		error_set(err, "nndb does not read sparse tensors of strings");
		return NULL;
	}
	if (!dtype_bits(tensor->dtype)) {
		error_set(err, "the tensor does not hold numbers of a known type");
		return NULL;
	}
	switch (tensor->storage) {
	case STORED_IN_FILE:
		return read_stored(tensor, err);
	case STORED_AS_VARINTS:
		return read_varints(tensor, err);
	case STORED_SPARSE:
		return read_sparse(tensor, err);
	case STORED_STRIDED:
		return read_strided(tensor, err);
	default:
		return g_bytes_new_static(tensor->data, tensor->length);
	}
}
