/* Tensors in each of ONNX's encodings. Data that cannot be right is a defect, not a failure. */
#include "ir/formats/file_name.h"
#include "ir/formats/onnx/reader.h"
#include "ir/graph/bounds.h"

#include <inttypes.h>

static struct tensor *new_tensor(struct reader *reader, const int64_t *dims, size_t rank)
{
	struct tensor *tensor = arena_new(reader->arena, struct tensor, 1);

	if (rank > MAX_RANK) {
		reader_refuse(reader, "a tensor has rank %zu, past the limit of %d", rank,
			      MAX_RANK);
		rank = 0;
	}
	tensor->rank = rank;
	tensor->dims = arena_copy(reader->arena, dims, rank * sizeof(*dims));
	tensor->count = checked_element_count(dims, rank);
	if (tensor->count >= 0)
		return tensor;
	tensor->count = 0;
	tensor->defect = "it has more elements than the limit of 2^56";
	for (size_t i = 0; i < rank; i++)
		if (dims[i] < 0)
			tensor->defect = "it has a negative dimension";
	return tensor;
}

static void set_defect(struct tensor *tensor, const char *defect)
{
	if (!tensor->defect)
		tensor->defect = defect;
}

static void check_length(struct reader *reader, struct tensor *tensor, uint64_t wanted,
			 const char *unit)
{
	if (tensor->length != wanted)
		set_defect(tensor,
			   arena_printf(reader->arena,
					"it holds %" PRIu64 " %s but its shape needs %" PRIu64,
					tensor->length, unit, wanted));
}

/* A model from a stranger must not make us read files outside its folder. */
static bool leaves_folder(const char *location)
{
	g_auto(GStrv) parts = g_strsplit(location, "/", -1);
	int depth = 0;

	for (char **part = parts; *part && depth >= 0; part++)
		if (**part && strcmp(*part, ".") != 0)
			depth += strcmp(*part, "..") ? 1 : -1;
	return depth < 0 || g_path_is_absolute(location);
}

static const struct data_file *open_location(struct reader *reader, const char *location)
{
	struct data_file *file = g_hash_table_lookup(reader->data_files, location);

	if (file)
		return file;
	g_autofree char *folder = g_path_get_dirname(reader->file->path);
	g_autofree char *path = path_in(folder, location);

	file = leaves_folder(location)
		       ? data_file_refuse(location, "it lies outside the model's folder")
		       : data_file_open(path);
	g_ptr_array_add(reader->graph->files, file);
	g_hash_table_insert(reader->data_files, (char *)location, file);
	return file;
}

static void read_external(struct reader *reader, const Onnx__Tensor *proto, struct tensor *tensor)
{
	struct notes place = {
		.properties = read_properties(reader, proto->external_data, proto->n_external_data),
		.n_properties = proto->n_external_data,
	};
	const char *location = notes_property(&place, "location");
	const char *offset = notes_property(&place, "offset");
	const char *length = notes_property(&place, "length");

	tensor->external = place.properties;
	tensor->n_external = place.n_properties;
	tensor->source_field = TENSOR_EXTERNAL_DATA;
	tensor->length = tensor_bytes(tensor);
	if (tensor->dtype == DTYPE_STRING)
		set_defect(tensor, "it holds strings, which cannot be external");
	if (!location || !*location) {
		set_defect(tensor, "its data is external but names no file");
		return;
	}
	tensor->storage = STORED_IN_FILE;
	tensor->file = open_location(reader, location);
	/* Exporters write a length of 0 for one that is not given. */
	if ((offset &&
	     !g_ascii_string_to_unsigned(offset, 10, 0, INT64_MAX, &tensor->offset, NULL)) ||
	    (length && strcmp(length, "0") != 0 &&
	     !g_ascii_string_to_unsigned(length, 10, 0, INT64_MAX, &tensor->length, NULL)))
		set_defect(tensor, "the offset or length of its external data is not a size");
}

static void read_left_in_file(struct reader *reader, const uint64_t *place, struct tensor *tensor)
{
	uint64_t field = place[0];
	bool packed = field == TENSOR_RAW_DATA || field == TENSOR_FLOAT_DATA ||
		      field == TENSOR_DOUBLE_DATA;

	tensor->storage = packed ? STORED_IN_FILE : STORED_AS_VARINTS;
	tensor->source_field = (int)field;
	tensor->file = reader->file;
	tensor->offset = MIN(place[1], INT64_MAX);
	tensor->length = MIN(place[2], INT64_MAX);
	if (field != TENSOR_RAW_DATA && field != tensor_typed_field(tensor->dtype))
		set_defect(tensor, "its data is in the field of another type");
	if (!packed &&
	    tensor->length < tensor_bytes(tensor) / MAX(dtype_bits(tensor->dtype) / 8, 1))
		set_defect(tensor, "it holds fewer elements than its shape needs");
}

/* Narrow types are stored one element, or one byte of packed elements, to a wider number. */
static void read_numbers(struct reader *reader, struct tensor *tensor, const void *numbers,
			 size_t count, size_t stride)
{
	size_t width = CLAMP((size_t)dtype_bits(tensor->dtype) / 8, 1, stride);
	char *data = arena_alloc(reader->arena, count * width + 1);

	for (size_t i = 0; i < count; i++)
		memcpy(data + i * width, (const char *)numbers + i * stride, width);
	tensor->data = data;
	tensor->length = count * width;
}

static void read_typed(struct reader *reader, const Onnx__Tensor *proto, struct tensor *tensor)
{
	tensor->source_field = tensor_typed_field(tensor->dtype);
	switch (tensor->source_field) {
	case TENSOR_FLOAT_DATA:
		read_numbers(reader, tensor, proto->float_data, proto->n_float_data, 4);
		break;
	case TENSOR_DOUBLE_DATA:
		read_numbers(reader, tensor, proto->double_data, proto->n_double_data, 8);
		break;
	case TENSOR_INT64_DATA:
		read_numbers(reader, tensor, proto->int64_data, proto->n_int64_data, 8);
		break;
	case TENSOR_UINT64_DATA:
		read_numbers(reader, tensor, proto->uint64_data, proto->n_uint64_data, 8);
		break;
	default:
		read_numbers(reader, tensor, proto->int32_data, proto->n_int32_data, 4);
	}
}

const struct blob *read_blobs(struct reader *reader, const ProtobufCBinaryData *items, size_t count)
{
	struct blob *blobs = arena_new(reader->arena, struct blob, count);

	for (size_t i = 0; i < count; i++)
		blobs[i] = (struct blob){ arena_copy(reader->arena, items[i].data, items[i].len),
					  items[i].len };
	return blobs;
}

static void read_data(struct reader *reader, const Onnx__Tensor *proto, struct tensor *tensor)
{
	if (proto->data_location == DATA_LOCATION_EXTERNAL) {
		read_external(reader, proto, tensor);
	} else if (tensor->dtype == DTYPE_STRING) {
		tensor->storage = STORED_AS_STRINGS;
		tensor->source_field = TENSOR_STRING_DATA;
		tensor->strings = read_blobs(reader, proto->string_data, proto->n_string_data);
		tensor->length = proto->n_string_data;
	} else if (proto->n_left_in_file == 3) {
		read_left_in_file(reader, proto->left_in_file, tensor);
	} else if (proto->has_raw_data && (proto->raw_data.len || !tensor->count)) {
		tensor->source_field = TENSOR_RAW_DATA;
		tensor->data = arena_copy(reader->arena, proto->raw_data.data, proto->raw_data.len);
		tensor->length = proto->raw_data.len;
	} else {
		read_typed(reader, proto, tensor);
	}
}

/* Whether the elements give the file's numbers back: those may not have fitted the type. */
static bool numbers_survive(const Onnx__Tensor *proto, const struct tensor *tensor)
{
	bool is_wide = tensor->source_field == TENSOR_UINT64_DATA;
	size_t width = MAX(dtype_bits(tensor->dtype) / 8, 1);

	if (tensor->storage != STORED_IN_MEMORY ||
	    (!is_wide && tensor->source_field != TENSOR_INT32_DATA))
		return true;
	for (size_t i = 0; i < tensor->length / width; i++)
		if (tensor_varint(tensor->dtype, (const char *)tensor->data + i * width, width) !=
		    (is_wide ? proto->uint64_data[i] : (uint64_t)proto->int32_data[i]))
			return false;
	return true;
}

static const struct notes *read_tensor_notes(struct reader *reader, const Onnx__Tensor *proto,
					     const struct tensor *tensor)
{
	uint32_t omitted = omitted_unless(proto->has_dtype, TENSOR_DTYPE);
	int used = tensor->source_field;
	Onnx__Tensor strays = *proto;

	if (!numbers_survive(proto, tensor)) {
		omitted |= 1U << used;
		used = 0;
	}
	strays.base.n_unknown_fields = strays.n_dims = strays.n_properties = strays.n_left_in_file =
		0;
	strays.has_dtype = strays.has_doc = false;
	strays.name = NULL;
	strays.n_float_data *= used != TENSOR_FLOAT_DATA;
	strays.n_int32_data *= used != TENSOR_INT32_DATA;
	strays.n_string_data *= used != TENSOR_STRING_DATA;
	strays.n_int64_data *= used != TENSOR_INT64_DATA;
	strays.n_double_data *= used != TENSOR_DOUBLE_DATA;
	strays.n_uint64_data *= used != TENSOR_UINT64_DATA;
	strays.n_external_data *= used != TENSOR_EXTERNAL_DATA;
	strays.has_raw_data &= used != TENSOR_RAW_DATA;
	strays.has_data_location &= used != TENSOR_EXTERNAL_DATA;
	return READ_NOTES(reader, proto, omitted,
			  onnx__tensor__get_packed_size(&strays) ? &strays.base : NULL);
}

const struct tensor *read_tensor(struct reader *reader, const Onnx__Tensor *proto)
{
	struct tensor *tensor = new_tensor(reader, proto->dims, proto->n_dims);

	tensor->name = arena_strdup(reader->arena, proto->name);
	tensor->source_dtype = proto->dtype;
	tensor->dtype = dtype_from_onnx(proto->dtype);
	if (!tensor->dtype)
		set_defect(tensor, arena_printf(reader->arena, "its element type, %d, is unknown",
						proto->dtype));
	read_data(reader, proto, tensor);
	tensor->notes = read_tensor_notes(reader, proto, tensor);
	if (proto->n_left_in_file == 3 && tensor->file != reader->file) {
		struct tensor *ignored = arena_new(reader->arena, struct tensor, 1);

		read_left_in_file(reader, proto->left_in_file, ignored);
		tensor->ignored = ignored;
	}
	if (tensor->storage == STORED_AS_STRINGS)
		check_length(reader, tensor, tensor->count, "strings");
	else if (tensor->storage != STORED_AS_VARINTS)
		check_length(reader, tensor, tensor_bytes(tensor), "bytes");
	if (tensor->file && !tensor->file->unavailable &&
	    tensor->offset + tensor->length > data_file_size(tensor->file))
		set_defect(tensor, arena_printf(reader->arena, "its data lies past the end of %s",
						tensor->file->path));
	return tensor;
}

static bool indices_fit(const struct tensor *tensor)
{
	const struct tensor *indices = tensor->sparse_indices;

	if (indices->dtype != DTYPE_INT64 || indices->rank < 1 || indices->rank > 2 ||
	    indices->dims[0] != tensor->sparse_values->count)
		return false;
	return indices->rank == 1 || indices->dims[1] == tensor->rank;
}

const struct tensor *read_sparse_tensor(struct reader *reader, const Onnx__SparseTensor *proto)
{
	static const Onnx__Tensor absent = ONNX__TENSOR__INIT;
	struct tensor *tensor = new_tensor(reader, proto->dims, proto->n_dims);

	tensor->storage = STORED_SPARSE;
	tensor->sparse_values = read_tensor(reader, proto->values ? proto->values : &absent);
	tensor->sparse_indices = read_tensor(reader, proto->indices ? proto->indices : &absent);
	tensor->name = tensor->sparse_values->name;
	tensor->dtype = tensor->sparse_values->dtype;
	tensor->notes =
		read_notes(reader, &proto->base, NULL, NULL, 0,
			   (struct oddities){ omitted_unless(proto->values, SPARSE_VALUES) |
					      omitted_unless(proto->indices, SPARSE_INDICES) });
	set_defect(tensor, tensor->sparse_values->defect);
	set_defect(tensor, tensor->sparse_indices->defect);
	if (!indices_fit(tensor))
		set_defect(tensor, "its sparse indices do not match its values");
	if (tensor->dtype != DTYPE_STRING && dtype_bits(tensor->dtype) < 8)
		set_defect(tensor, "it is sparse but its elements are narrower than a byte");
	return tensor;
}
