#include "ir/formats/npy.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

#include <inttypes.h>

enum {
	VERSION_AT = 6,
	LENGTH_AT = 8,
	HEADER_ALIGNMENT = 64,
	MAX_EMPTY_STRINGS = 1 << 20,
};

static const char *const codes[DTYPE_COUNT] = {
	[DTYPE_BOOL] = "b1",      [DTYPE_INT8] = "i1",        [DTYPE_INT16] = "i2",
	[DTYPE_INT32] = "i4",     [DTYPE_INT64] = "i8",       [DTYPE_UINT8] = "u1",
	[DTYPE_UINT16] = "u2",    [DTYPE_UINT32] = "u4",      [DTYPE_UINT64] = "u8",
	[DTYPE_FLOAT16] = "f2",   [DTYPE_FLOAT32] = "f4",     [DTYPE_FLOAT64] = "f8",
	[DTYPE_COMPLEX64] = "c8", [DTYPE_COMPLEX128] = "c16",
};

bool npy_has_dtype(enum dtype dtype)
{
	return codes[dtype] || dtype == DTYPE_STRING;
}

struct layout {
	char kind;
	bool big_endian, fortran;
	size_t width; /* of an element, in bytes */
	int rank;
	int64_t dims[MAX_RANK];
	int64_t count;
	size_t start;
};

/* The text of a key's value in the header, which is a dict in Python's syntax. */
static char *header_field(const char *header, const char *key, const char *value)
{
	g_autofree char *pattern = g_strdup_printf("['\"]%s['\"] *: *%s", key, value);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, header, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool read_shape(const char *shape, struct layout *layout, GError **err)
{
	g_auto(GStrv) sizes = g_strsplit_set(shape, ", L", -1);

	for (char **text = sizes; *text; text++) {
		if (!**text)
			continue;
		if (layout->rank == MAX_RANK)
			return fail(err, "its rank is past the limit of %d", MAX_RANK);
		layout->dims[layout->rank++] = g_ascii_strtoll(*text, NULL, 10);
	}
	layout->count = checked_element_count(layout->dims, layout->rank);
	return layout->count >= 0 || fail(err, "it has more elements than the limit of 2^56");
}

static bool read_header(const uint8_t *bytes, size_t size, struct layout *layout, GError **err)
{
	uint32_t length = 0;

	if (size < LENGTH_AT + 4 || memcmp(bytes, NPY_MAGIC, VERSION_AT) != 0)
		return fail(err, "it is not a NumPy array");
	size_t at = LENGTH_AT + (bytes[VERSION_AT] == 1 ? 2 : 4);

	memcpy(&length, bytes + LENGTH_AT, at - LENGTH_AT);
	if (length > size - at)
		return fail(err, "it ends within its header");
	g_autofree char *header = g_strndup((const char *)bytes + at, length);
	g_autofree char *code =
		header_field(header, "descr", "['\"]([<>|=]?[a-zA-Z]\\d{0,9})['\"[]");
	g_autofree char *order = header_field(header, "fortran_order", "(True|False)");
	g_autofree char *shape = header_field(header, "shape", "\\(([\\d, L]*)\\)");

	if (!code || !order || !shape)
		return fail(err, "its header does not describe a plain array");
	const char *kind = code + !g_ascii_isalpha(*code);

	*layout = (struct layout){ *kind, *code == '>', *order == 'T', .start = at + length };
	layout->width = g_ascii_strtoull(kind + 1, NULL, 10) * (*kind == 'U' ? 4 : 1);
	return read_shape(shape, layout, err);
}

static enum dtype choose_dtype(const struct layout *layout, enum dtype wanted, GError **err)
{
	g_autofree char *code = g_strdup_printf("%c%zu", layout->kind, layout->width);

	for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
		if (!g_strcmp0(codes[dtype], code))
			return dtype;
	if (layout->kind == 'S' || layout->kind == 'U')
		return DTYPE_STRING;
	if (!strcmp(code, "f1")) /* ml_dtypes calls only this one a float */
		return DTYPE_FLOAT8_E5M2;
	if (layout->kind == 'V' && wanted && !npy_has_dtype(wanted) &&
	    dtype_bytes(wanted, 1) == layout->width)
		return wanted;
	if (layout->kind == 'V')
		error_set(err,
			  "it holds bare elements of %zu byte%s, as bfloat16 and its like are "
			  "saved, but the type wanted is %s",
			  layout->width, plural((gint64)layout->width),
			  wanted ? dtype_name(wanted) : "not known");
	else if (layout->kind == 'O')
		error_set(err, "it holds pickled Python objects; save an array of numbers or of "
			       "dtype str");
	else
		error_set(err, "it holds elements of NumPy's type %s, which no model takes", code);
	return DTYPE_UNKNOWN;
}

/* In Fortran's order the first index runs fastest. */
static void copy_transposed(const struct layout *layout, const uint8_t *from, uint8_t *to)
{
	int64_t index[MAX_RANK] = { 0 }, strides[MAX_RANK], place = 0;

	for (int axis = 0; axis < layout->rank; axis++)
		strides[axis] = axis ? strides[axis - 1] * layout->dims[axis - 1] : 1;
	for (int64_t i = 0; i < layout->count; i++) {
		memcpy(to + i * layout->width, from + place * layout->width, layout->width);
		for (int axis = layout->rank - 1; axis >= 0; axis--) {
			place += strides[axis];
			if (++index[axis] < layout->dims[axis])
				break;
			place -= strides[axis] * layout->dims[axis];
			index[axis] = 0;
		}
	}
}

static void swap_bytes(const struct layout *layout, uint8_t *data)
{
	size_t unit = layout->kind == 'U' ? 4 : layout->width / (layout->kind == 'c' ? 2 : 1);

	for (size_t at = 0; layout->kind != 'S' && at < layout->count * layout->width; at += unit) {
		for (size_t low = at, high = at + unit - 1; low < high; low++, high--) {
			uint8_t byte = data[low];

			data[low] = data[high];
			data[high] = byte;
		}
	}
}

/* Each is padded with zeros to the one width, in bytes or in UTF-32. */
static const struct blob *read_strings(const struct layout *layout, const uint8_t *data,
				       struct arena *arena)
{
	struct blob *strings = arena_new(arena, struct blob, layout->count);
	g_autoptr(GString) text = g_string_new(NULL);

	for (int64_t i = 0; i < layout->count; i++, data += layout->width) {
		g_string_truncate(text, 0);
		if (layout->kind == 'S')
			g_string_append_len(text, (const char *)data, (gssize)layout->width);
		for (size_t at = 0; layout->kind == 'U' && at < layout->width; at += 4) {
			gunichar c = dtype_load_int(DTYPE_UINT32, data + at, 0);

			g_string_append_unichar(text, g_unichar_validate(c) ? c : 0xfffd);
		}
		while (text->len && !text->str[text->len - 1])
			g_string_truncate(text, text->len - 1);
		strings[i] = (struct blob){ arena_copy(arena, text->str, text->len), text->len };
	}
	return strings;
}

/* NumPy gives a byte to each element, however narrow. */
static void pack_bits(uint8_t *data, int64_t count, int bits)
{
	for (int64_t i = 0; i < count; i++) {
		int element = data[i] & ((1 << bits) - 1), shift = i * bits % 8;

		data[i * bits / 8] = (shift ? data[i * bits / 8] : 0) | element << shift;
	}
}

const struct tensor *npy_decode(GBytes *bytes, enum dtype wanted, struct arena *arena, GError **err)
{
	size_t size, needed;
	const uint8_t *file = g_bytes_get_data(bytes, &size);
	struct layout layout = { 0 };
	enum dtype dtype = read_header(file, size, &layout, err)
				   ? choose_dtype(&layout, wanted, err)
				   : DTYPE_UNKNOWN;

	if (!dtype)
		return NULL;
	if (__builtin_mul_overflow(layout.count, layout.width, &needed) ||
	    needed > size - layout.start || (!layout.width && layout.count > MAX_EMPTY_STRINGS)) {
		error_set(err, "it holds fewer elements than its shape needs");
		return NULL;
	}
	uint8_t *data = arena_copy(arena, file + layout.start, needed);
	struct tensor tensor = {
		.dtype = dtype,
		.source_dtype = dtype,
		.rank = layout.rank,
		.dims = arena_copy(arena, layout.dims, layout.rank * sizeof(*layout.dims)),
		.count = layout.count,
	};

	if (layout.fortran)
		copy_transposed(&layout, file + layout.start, data);
	if (layout.big_endian)
		swap_bytes(&layout, data);
	if (dtype == DTYPE_STRING) {
		tensor.storage = STORED_AS_STRINGS;
		tensor.strings = read_strings(&layout, data, arena);
		tensor.length = layout.count;
	} else {
		if (dtype_bits(dtype) < 8)
			pack_bits(data, layout.count, dtype_bits(dtype));
		tensor.data = data;
		tensor.length = dtype_bytes(dtype, layout.count);
	}
	return arena_copy(arena, &tensor, sizeof(tensor));
}

static uint8_t *allocate(uint64_t count, uint64_t width, GError **err)
{
	uint8_t *data = g_try_malloc0_n(count + 1, width);

	if (!data)
		error_set(err, "not enough memory for %" PRIu64 " elements", count);
	return data;
}

static bool is_text(const struct tensor *tensor)
{
	for (uint64_t i = 0; i < tensor->length; i++)
		if (tensor->strings[i].size &&
		    !g_utf8_validate_len((const char *)tensor->strings[i].data,
					 tensor->strings[i].size, NULL))
			return false;
	return true;
}

static GBytes *pad_strings(const struct tensor *tensor, GString *code, GError **err)
{
	bool text = is_text(tensor);
	size_t longest = 1;

	for (uint64_t i = 0; i < tensor->length; i++) {
		struct blob string = tensor->strings[i];

		longest = MAX(longest, text ? (size_t)g_utf8_strlen((const char *)string.data,
								    (gssize)string.size)
					    : string.size);
	}
	size_t width = longest * (text ? 4 : 1);
	uint8_t *data = allocate(tensor->length, width, err);

	for (uint64_t i = 0; data && i < tensor->length; i++) {
		const char *at = (const char *)tensor->strings[i].data;
		size_t size = tensor->strings[i].size;

		if (!text && size)
			memcpy(data + i * width, at, size);
		for (size_t done = 0, n = 0; text && done < size; n++) {
			dtype_store_int(DTYPE_UINT32, data + i * width, n,
					g_utf8_get_char(at + done));
			done = g_utf8_next_char(at + done) - at;
		}
	}
	g_string_printf(code, "%s%zu", text ? "<U" : "|S", longest);
	return data ? g_bytes_new_take(data, tensor->length * width) : NULL;
}

static GBytes *read_numbers(const struct tensor *tensor, GString *code, GError **err)
{
	g_autoptr(GBytes) packed = tensor_read(tensor, err);
	int bits = dtype_bits(tensor->dtype);

	if (codes[tensor->dtype])
		g_string_printf(code, "%c%s", bits == 8 ? '|' : '<', codes[tensor->dtype]);
	else
		g_string_printf(code, "|V%d", (bits + 7) / 8);
	if (!packed || bits >= 8)
		return g_steal_pointer(&packed);
	const uint8_t *from = g_bytes_get_data(packed, NULL);
	uint8_t *data = allocate(tensor->count, 1, err);

	for (int64_t i = 0; data && i < tensor->count; i++)
		data[i] = from[i * bits / 8] >> i * bits % 8 & ((1 << bits) - 1);
	return data ? g_bytes_new_take(data, tensor->count) : NULL;
}

bool npy_encode(const struct tensor *tensor, struct npy_parts *parts, GError **err)
{
	g_autoptr(GString) code = g_string_new(NULL);

	parts->elements = tensor->storage == STORED_AS_STRINGS && !tensor->defect
				  ? pad_strings(tensor, code, err)
				  : read_numbers(tensor, code, err);
	if (!parts->elements)
		return false;
	GString *header = g_string_new_len(NPY_MAGIC "\1\0\0\0", LENGTH_AT + 2);

	g_string_append_printf(header, "{'descr': '%s', 'fortran_order': False, 'shape': (",
			       code->str);
	for (int axis = 0; axis < tensor->rank; axis++)
		g_string_append_printf(header, "%" PRId64 ", ", tensor->dims[axis]);
	g_string_append(header, "), }");
	while ((header->len + 1) % HEADER_ALIGNMENT)
		g_string_append_c(header, ' ');
	g_string_append_c(header, '\n');
	dtype_store_int(DTYPE_UINT16, header->str + LENGTH_AT, 0,
			(int64_t)header->len - LENGTH_AT - 2);
	parts->header = g_string_free_to_bytes(header);
	return true;
}

void npy_parts_clear(struct npy_parts *parts)
{
	g_clear_pointer(&parts->header, g_bytes_unref);
	g_clear_pointer(&parts->elements, g_bytes_unref);
}
