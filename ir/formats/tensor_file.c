#include "ir/formats/tensor_file.h"

#include "ir/formats/npy.h"
#include "ir/formats/onnx/reader.h"
#include "ir/formats/onnx/unpack.h"
#include "ir/graph/error.h"

#define MAX_UNPACKED_INPUT ((uint64_t)1 << 35)

static const struct tensor *read_npy(const struct data_file *file, enum dtype wanted,
				     struct arena *arena, GError **err)
{
	uint64_t size = data_file_size(file);
	struct tensor whole = {
		.dtype = DTYPE_UINT8, .storage = STORED_IN_FILE, .file = file, .length = size
	};
	g_autoptr(GBytes) bytes = tensor_read(&whole, err);

	return bytes ? npy_decode(bytes, wanted, arena, err) : NULL;
}

static const struct tensor *in_memory(const struct tensor *tensor, struct arena *arena,
				      GError **err)
{
	if (tensor->storage == STORED_AS_STRINGS && !tensor->defect)
		return tensor;
	g_autoptr(GBytes) bytes = tensor_read(tensor, err);

	return bytes ? tensor_new(arena, tensor->dtype, tensor->rank, tensor->dims,
				  g_bytes_get_data(bytes, NULL))
		     : NULL;
}

static const struct tensor *read_pb(const struct data_file *file, struct arena *arena, GError **err)
{
	g_auto(Wire) wire = { file };
	g_auto(Arena) scratch = { 0 };
	const Onnx__Tensor *proto = unpack_tensor(&wire, &scratch, NULL);
	struct reader reader = { .arena = arena, .file = file };

	if (!proto || !dtype_from_onnx(proto->dtype)) {
		error_set(err, "it is neither a NumPy array nor an ONNX tensor");
		return NULL;
	}
	if (proto->data_location == DATA_LOCATION_EXTERNAL) {
		error_set(err, "its data lies in another file; save the tensor with its data");
		return NULL;
	}
	const struct tensor *tensor = read_tensor(&reader, proto);

	if (!reader.error)
		return in_memory(tensor, arena, err);
	g_propagate_error(err, reader.error);
	return NULL;
}

const struct tensor *tensor_file_read(const char *path, enum dtype wanted, struct arena *arena,
				      GError **err)
{
	struct data_file *file = data_file_open(path);
	const struct tensor *tensor = NULL;
	char head[sizeof(NPY_MAGIC)] = { 0 };

	if (data_file_read(file, 0, head, MIN(data_file_size(file), strlen(NPY_MAGIC)), err)) {
		if (!strcmp(head, NPY_MAGIC))
			tensor = read_npy(file, wanted, arena, err);
		else if (g_str_has_prefix(head, "PK\3\4"))
			error_set(err, "it is an archive of arrays, which `run FILE` takes");
		else
			tensor = read_pb(file, arena, err);
		g_prefix_error(err, "%s: ", path);
	}
	data_file_free(file);
	return tensor;
}

static bool holds_only_arrays(const struct data_file *file)
{
	g_autoptr(Archive) archive = archive_open(file, NULL);
	const struct member *member;

	for (size_t i = 0; archive && (member = archive_member(archive, i)); i++)
		if (!g_str_has_suffix(member->name, ".npy"))
			return false;
	return archive;
}

enum numpy_kind numpy_file_kind(const char *path)
{
	struct data_file *file = data_file_open(path);
	char head[sizeof(NPY_MAGIC)] = { 0 };
	enum numpy_kind kind = NUMPY_NONE;

	data_file_read(file, 0, head, strlen(NPY_MAGIC), NULL);
	if (!strcmp(head, NPY_MAGIC))
		kind = NUMPY_ARRAY;
	else if (g_str_has_prefix(head, "PK\3\4") && holds_only_arrays(file))
		kind = NUMPY_ARCHIVE;
	data_file_free(file);
	return kind;
}

const struct member *npz_find(const struct archive *archive, const char *name)
{
	g_autofree char *file = g_strconcat(name, ".npy", NULL);

	return archive_find(archive, file);
}

const char *npz_member_name(const struct member *member, struct arena *arena)
{
	size_t ending = g_str_has_suffix(member->name, ".npy") ? strlen(".npy") : 0;

	return arena_copy(arena, member->name, strlen(member->name) - ending);
}

const struct tensor *npz_member_read(struct archive *archive, const struct member *member,
				     enum dtype wanted, struct arena *arena, GError **err)
{
	g_autoptr(GBytes) bytes = archive_read(archive, member, MAX_UNPACKED_INPUT, err);

	return bytes ? npy_decode(bytes, wanted, arena, err) : NULL;
}
