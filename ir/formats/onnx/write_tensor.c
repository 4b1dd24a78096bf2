/* Tensors, each in the encoding that it came in, and the file of external weights. */
#include "ir/formats/onnx/writer.h"

#include <inttypes.h>

enum {
	/* Smaller tensors stay in the model, where shape inference can read them. */
	LARGE_TENSOR = 1024,
	/* A large tensor starts on a page, so that a runtime can map it. */
	PAGE_ALIGNMENT = 4096,
	SMALL_ALIGNMENT = 64,
};

struct placed_tensor {
	const struct tensor *tensor;
	uint64_t offset;
};

/* Tied weights are one stretch of a file, and stay so. */
static guint placed_hash(gconstpointer key)
{
	const struct tensor *tensor = ((const struct placed_tensor *)key)->tensor;

	return tensor->storage == STORED_IN_FILE
		       ? g_int64_hash(&tensor->offset) ^ g_direct_hash(tensor->file)
		       : g_direct_hash(tensor);
}

static gboolean placed_equal(gconstpointer left, gconstpointer right)
{
	const struct tensor *a = ((const struct placed_tensor *)left)->tensor;
	const struct tensor *b = ((const struct placed_tensor *)right)->tensor;

	return a == b || (a->storage == STORED_IN_FILE && b->storage == STORED_IN_FILE &&
			  a->file == b->file && a->offset == b->offset && a->length == b->length);
}

void weights_init(struct writer *writer)
{
	writer->was_external = writer->graph->files->len > 1;
	writer->external = g_ptr_array_new_with_free_func(g_free);
	writer->placed = g_hash_table_new(placed_hash, placed_equal);
	writer->kept_locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer->data_size = 0;
}

void weights_clear(struct writer *writer)
{
	g_hash_table_unref(writer->kept_locations);
	g_hash_table_unref(writer->placed);
	g_ptr_array_unref(writer->external);
}

bool onnx_has_data(const struct writer *writer)
{
	return writer->external->len;
}

GHashTable *onnx_kept_locations(const struct writer *writer)
{
	return writer->kept_locations;
}

static uint64_t offset_in_data_file(struct writer *writer, const struct tensor *tensor)
{
	struct placed_tensor wanted = { tensor };
	struct placed_tensor *placed = g_hash_table_lookup(writer->placed, &wanted);

	if (placed)
		return placed->offset;
	uint64_t size = tensor_bytes(tensor),
		 step = size >= LARGE_TENSOR ? PAGE_ALIGNMENT : SMALL_ALIGNMENT;

	wanted.offset = (writer->data_size + step - 1) / step * step;
	writer->data_size = wanted.offset + size;
	placed = g_memdup2(&wanted, sizeof(wanted));
	g_ptr_array_add(writer->external, placed);
	g_hash_table_add(writer->placed, placed);
	return placed->offset;
}

bool onnx_write_data(struct writer *writer, struct draft *draft, GError **err)
{
	static const char padding[PAGE_ALIGNMENT];

	for (guint i = 0; i < writer->external->len && !draft->error; i++) {
		const struct placed_tensor *placed = writer->external->pdata[i];
		const struct tensor *tensor = placed->tensor;

		draft_write(draft, padding, placed->offset - draft->size);
		if (tensor->storage == STORED_IN_FILE) {
			draft_copy(draft, tensor->file, tensor->offset, tensor->length);
			continue;
		}
		g_autoptr(GBytes) bytes = tensor_read(tensor, err);

		if (!bytes)
			return false;
		draft_write(draft, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	}
	return true;
}

static bool came_external(const struct tensor *tensor)
{
	return tensor->source_field == TENSOR_EXTERNAL_DATA || (tensor->n_external && tensor->file);
}

enum whereabouts {
	IN_MODEL,
	IN_DATA_FILE,
	AS_REFERRED, /* we cannot read it, so the reference stays */
};

static enum whereabouts choose_place(const struct writer *writer, const struct message *message,
				     const struct tensor *tensor, bool is_weight)
{
	enum weights_place wish = writer->options.weights;

	if (came_external(tensor) && !tensor_is_readable(tensor))
		return AS_REFERRED;
	if (came_external(tensor))
		return wish == WEIGHTS_INLINE ? IN_MODEL : IN_DATA_FILE;
	if (!is_weight || tensor->defect || tensor->storage == STORED_AS_STRINGS ||
	    tensor->ignored || message_omits(message, tensor->source_field) ||
	    tensor_bytes(tensor) < LARGE_TENSOR)
		return IN_MODEL;
	if (wish == WEIGHTS_AS_LOADED)
		return writer->was_external && !tensor->source_field ? IN_DATA_FILE : IN_MODEL;
	return wish == WEIGHTS_EXTERNAL ? IN_DATA_FILE : IN_MODEL;
}

static void write_new_reference(struct writer *writer, struct message *message,
				const struct tensor *tensor)
{
	static const char *const outdated[] = { "location", "offset",   "length",
						"checksum", "basepath", NULL };
	char offset[24], length[24];
	const struct property place[] = { { "location", writer->location },
					  { "offset", offset },
					  { "length", length } };

	g_snprintf(offset, sizeof(offset), "%" PRIu64, offset_in_data_file(writer, tensor));
	g_snprintf(length, sizeof(length), "%" PRIu64, tensor_bytes(tensor));
	for (size_t i = 0; i < G_N_ELEMENTS(place); i++)
		write_property(message, TENSOR_EXTERNAL_DATA, &place[i]);
	for (size_t i = 0; i < tensor->n_external; i++)
		if (!g_strv_contains(outdated, tensor->external[i].key))
			write_property(message, TENSOR_EXTERNAL_DATA, &tensor->external[i]);
}

static void write_old_reference(struct writer *writer, struct message *message,
				const struct tensor *tensor)
{
	for (size_t i = 0; i < tensor->n_external; i++)
		write_property(message, TENSOR_EXTERNAL_DATA, &tensor->external[i]);
	if (tensor->file)
		g_hash_table_add(writer->kept_locations, g_path_get_basename(tensor->file->path));
	if (!writer->first_kept)
		writer->first_kept = tensor;
}

static uint32_t data_field(const struct tensor *tensor)
{
	if (tensor->storage == STORED_AS_STRINGS)
		return TENSOR_STRING_DATA;
	if (tensor->source_field && tensor->source_field != TENSOR_EXTERNAL_DATA)
		return tensor->source_field;
	return tensor->storage == STORED_AS_VARINTS ? tensor_typed_field(tensor->dtype)
						    : TENSOR_RAW_DATA;
}

static void write_varints(struct message *message, uint32_t field, const struct tensor *tensor)
{
	size_t width = MAX(dtype_bits(tensor->dtype) / 8, 1);
	struct message list = message_open(message, field, NULL);

	for (uint64_t at = 0; at + width <= tensor->length; at += width)
		put_packed_varint(&list, tensor_varint(tensor->dtype,
						       (const char *)tensor->data + at, width));
	message_close(&list);
}

static void write_data(struct message *message, const struct tensor *tensor)
{
	uint32_t field = data_field(tensor);

	if (message_omits(message, field) || (!tensor->length && field != TENSOR_RAW_DATA))
		return;
	if (tensor->storage == STORED_AS_STRINGS) {
		for (uint64_t i = 0; i < tensor->length; i++)
			put_bytes(message, field, tensor->strings[i].data, tensor->strings[i].size);
	} else if (tensor->storage != STORED_IN_MEMORY) {
		put_from_file(message, field, tensor->file, tensor->offset, tensor->length);
	} else if (field == TENSOR_RAW_DATA || field == TENSOR_FLOAT_DATA ||
		   field == TENSOR_DOUBLE_DATA) {
		put_bytes(message, field, tensor->data, tensor->length);
	} else {
		write_varints(message, field, tensor);
	}
}

/* The name's field lies among those of the data. */
static void write_name_and_data(struct message *message, const char *name,
				const struct tensor *data)
{
	if (data && data_field(data) < TENSOR_NAME)
		write_data(message, data);
	put_text(message, TENSOR_NAME, name);
	if (data && data_field(data) > TENSOR_NAME)
		write_data(message, data);
}

static void write_dims(struct message *message, uint32_t field, const struct tensor *tensor)
{
	for (int i = 0; i < tensor->rank; i++)
		put_int(message, field, tensor->dims[i]);
}

static void write_dense(struct writer *writer, struct message *outer, uint32_t field,
			const struct tensor *tensor, const char *name, bool is_weight)
{
	struct notes words;
	struct message message = message_open(
		outer, field,
		tensor->source_field ? tensor->notes : notes_in_words(tensor->notes, &words));
	enum whereabouts place = choose_place(writer, &message, tensor, is_weight);

	write_dims(&message, TENSOR_DIMS, tensor);
	put_int(&message, TENSOR_DTYPE, tensor->dtype ? (int)tensor->dtype : tensor->source_dtype);
	write_name_and_data(&message, name, place == IN_MODEL ? tensor : tensor->ignored);
	if (tensor->ignored && tensor->storage == STORED_AS_STRINGS)
		write_data(&message, tensor->ignored);
	write_doc(&message, TENSOR_DOC, tensor->notes);
	if (place == IN_DATA_FILE)
		write_new_reference(writer, &message, tensor);
	else if (place == AS_REFERRED)
		write_old_reference(writer, &message, tensor);
	if (place != IN_MODEL)
		put_int(&message, TENSOR_DATA_LOCATION, DATA_LOCATION_EXTERNAL);
	write_properties(&message, TENSOR_PROPERTIES, tensor->notes);
	message_close(&message);
}

static void write_sparse(struct writer *writer, struct message *outer, uint32_t field,
			 const struct tensor *tensor, const char *name)
{
	struct message message = message_open(outer, field, tensor->notes);
	const struct tensor *indices = tensor->sparse_indices;

	if (!message_omits(&message, SPARSE_VALUES))
		write_dense(writer, &message, SPARSE_VALUES, tensor->sparse_values, name, false);
	if (!message_omits(&message, SPARSE_INDICES))
		write_dense(writer, &message, SPARSE_INDICES, indices, indices->name, false);
	write_dims(&message, SPARSE_DIMS, tensor);
	message_close(&message);
}

void write_tensor(struct writer *writer, struct message *outer, uint32_t field,
		  const struct tensor *tensor, const char *name, bool is_weight)
{
	if (tensor->storage == STORED_SPARSE)
		write_sparse(writer, outer, field, tensor, name);
	else
		write_dense(writer, outer, field, tensor, name, is_weight);
}
