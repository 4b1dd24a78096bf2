#include "ir/formats/tensor_file.h"

#include "ir/formats/onnx/unpack.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

#define NPY_MAGIC "\x93NUMPY"

/* The version takes two bytes after the magic, and the header's length two or four more. */
enum {
	NPY_VERSION_AT = 6,
	NPY_HEAD_SIZE = 4096,
};

/* NumPy writes a kind and a size in bytes: f4, i8, b1, U12. */
static enum dtype npy_dtype(const char *code)
{
	g_autofree char *name = g_strdup_printf("%c%" G_GUINT64_FORMAT, code[0],
						8 * g_ascii_strtoull(code + 1, NULL, 10));

	if (strchr("SU", code[0]))
		return DTYPE_STRING;
	return code[0] == 'b' ? DTYPE_BOOL : dtype_from_name(name);
}

static bool read_npy(const char *head, struct type *type, struct declared_dim *dims, GError **err)
{
	const char *header = head + (head[NPY_VERSION_AT] == 1 ? 10 : 12);
	g_autoptr(GRegex) pattern =
		g_regex_new("'descr': *'[<>|=]?([a-zA-Z]\\d*)'.*'shape': *\\(([\\d, L]*)\\)",
			    G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(pattern, header, 0, &match))
		return fail(err, "its header does not describe a plain array");
	g_autofree char *code = g_match_info_fetch(match, 1), *shape = g_match_info_fetch(match, 2);
	g_auto(GStrv) sizes = g_strsplit_set(shape, ", L", -1);

	type->dtype = npy_dtype(code);
	for (char **size = sizes; *size; size++) {
		if (**size && type->rank == MAX_RANK)
			return fail(err, "its rank is past the limit of %d", MAX_RANK);
		if (**size)
			dims[type->rank++].size = g_ascii_strtoll(*size, NULL, 10);
	}
	return type->dtype || fail(err, "it holds elements of NumPy's type %s, not numbers", code);
}

static bool read_pb(const struct data_file *file, struct type *type, struct declared_dim *dims,
		    GError **err)
{
	g_auto(Wire) wire = { file };
	g_auto(Arena) scratch = { 0 };
	const Onnx__Tensor *tensor = unpack_tensor(&wire, &scratch, NULL);

	type->dtype = tensor ? dtype_from_onnx(tensor->dtype) : DTYPE_UNKNOWN;
	if (!tensor || !type->dtype || tensor->n_dims > MAX_RANK)
		return fail(err, "it is neither a NumPy array nor an ONNX tensor");
	for (; type->rank < (int)tensor->n_dims; type->rank++)
		dims[type->rank].size = tensor->dims[type->rank];
	return true;
}

const struct type *tensor_file_type(const char *path, struct arena *arena, GError **err)
{
	struct data_file *file = data_file_open(path);
	struct declared_dim dims[MAX_RANK] = { 0 };
	struct type type = { TYPE_TENSOR };
	char head[NPY_HEAD_SIZE + 1] = { 0 };
	bool read = data_file_read(file, 0, head, MIN(data_file_size(file), NPY_HEAD_SIZE), err);

	if (read) {
		read = g_str_has_prefix(head, NPY_MAGIC) ? read_npy(head, &type, dims, err)
							 : read_pb(file, &type, dims, err);
		g_prefix_error(err, "%s: ", path);
	}
	data_file_free(file);
	if (!read)
		return NULL;
	type.dims = arena_copy(arena, dims, type.rank * sizeof(*dims));
	return arena_copy(arena, &type, sizeof(type));
}
