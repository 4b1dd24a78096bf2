/*
 * libzip pulls its members at the end, but ours come one by one from a run and are gone afterwards.
 * So this writes the zip itself, always in the 64-bit form, as NumPy does.
 */
#include "ir/formats/npz_writer.h"

#include "ir/formats/draft.h"
#include "ir/formats/npy.h"
#include "ir/graph/error.h"
#include "ir/graph/free_name.h"

#include <inttypes.h>
#include <zlib.h>

enum {
	ZIP64_VERSION = 45,
	MADE_ON_UNIX = 3 << 8,
	NAME_IS_UTF8 = 1 << 11,
	FIRST_DATE = 1 << 5 | 1, /* 1 January 1980, so that equal data gives equal files */
	ZIP64_EXTRA = 1,
};

struct npz_writer {
	struct draft *draft;
	GString *directory;
	GPtrArray *names;
	GHashTable *taken;
	struct arena arena; /* holds the names */
};

static void write_parts(struct draft *draft, const struct npy_parts *parts)
{
	draft_write(draft, g_bytes_get_data(parts->header, NULL), g_bytes_get_size(parts->header));
	if (g_bytes_get_size(parts->elements))
		draft_write(draft, g_bytes_get_data(parts->elements, NULL),
			    g_bytes_get_size(parts->elements));
}

bool npy_write(const char *path, const struct tensor *tensor, GError **err)
{
	g_auto(NpyParts) parts = { 0 };
	g_autoptr(Draft) draft = npy_encode(tensor, &parts, err) ? draft_for(path, err) : NULL;

	if (!draft)
		return false;
	write_parts(draft, &parts);
	return draft_finish(draft, err) && draft_place(draft, err);
}

struct npz_writer *npz_writer_new(const char *path, GError **err)
{
	struct npz_writer writer = { draft_for(path, err) };

	if (!writer.draft)
		return NULL;
	writer.directory = g_string_new(NULL);
	writer.names = g_ptr_array_new();
	writer.taken = g_hash_table_new(g_str_hash, g_str_equal);
	return g_memdup2(&writer, sizeof(writer));
}

void npz_writer_free(struct npz_writer *writer)
{
	draft_free(writer->draft);
	g_string_free(writer->directory, true);
	g_hash_table_unref(writer->taken);
	arena_clear(&writer->arena);
	g_ptr_array_unref(writer->names);
	g_free(writer);
}

const GPtrArray *npz_writer_names(const struct npz_writer *writer)
{
	return writer->names;
}

/* Appends little-endian numbers; `widths` has a digit for each, which is its size in bytes. */
static void put(GString *record, const char *widths, const uint64_t *numbers)
{
	for (; *widths; widths++, numbers++)
		for (int i = 0; i < *widths - '0'; i++)
			g_string_append_c(record, (char)(*numbers >> 8 * i));
}

#define PUT(record, widths, ...) put(record, widths, (uint64_t[]){ __VA_ARGS__ })

static uint32_t add_to_crc(uint32_t crc, GBytes *bytes)
{
	size_t size;
	const void *data = g_bytes_get_data(bytes, &size);

	return size ? crc32_z(crc, data, size) : crc;
}

static const char *claim_name(struct npz_writer *writer, const char *wish)
{
	char *name = claim_free_name(&writer->arena, writer->taken, wish, '#', 2);

	g_ptr_array_add(writer->names, name);
	return name;
}

static bool add_tensor(struct npz_writer *writer, const char *wish, const struct tensor *tensor,
		       GError **err)
{
	g_auto(NpyParts) parts = { 0 };

	if (!keep_going(err) || !npy_encode(tensor, &parts, err))
		return false;
	g_autofree char *name = g_strconcat(claim_name(writer, wish), ".npy", NULL);
	g_autoptr(GString) common = g_string_new(NULL), local = g_string_new("PK\3\4");
	uint64_t size = g_bytes_get_size(parts.header) + g_bytes_get_size(parts.elements);

	if (strlen(name) > UINT16_MAX)
		return fail(err, "a name of %zu bytes is too long for a zip archive", strlen(name));
	PUT(common, "222224442", ZIP64_VERSION, g_utf8_validate(name, -1, NULL) ? NAME_IS_UTF8 : 0,
	    0, 0, FIRST_DATE, add_to_crc(add_to_crc(0, parts.header), parts.elements), UINT32_MAX,
	    UINT32_MAX, strlen(name));

	g_string_append(writer->directory, "PK\1\2");
	PUT(writer->directory, "2", MADE_ON_UNIX | ZIP64_VERSION);
	g_string_append_len(writer->directory, common->str, (gssize)common->len);
	PUT(writer->directory, "222244", 4 + 3 * 8, 0, 0, 0, (uint64_t)(S_IFREG | 0644) << 16,
	    UINT32_MAX);
	g_string_append(writer->directory, name);
	PUT(writer->directory, "22888", ZIP64_EXTRA, 3 * 8, size, size, writer->draft->size);

	g_string_append_len(local, common->str, (gssize)common->len);
	PUT(local, "2", 4 + 2 * 8);
	g_string_append(local, name);
	PUT(local, "2288", ZIP64_EXTRA, 2 * 8, size, size);
	draft_write(writer->draft, local->str, local->len);
	write_parts(writer->draft, &parts);
	return !writer->draft->error || fail(err, "%s", writer->draft->error->message);
}

static const struct tensor *numbers_as_array(const struct literal *numbers, int rank, int64_t count,
					     struct arena *arena)
{
	static const enum dtype dtypes[] = { [LITERAL_BOOL] = DTYPE_BOOL,
					     [LITERAL_INT] = DTYPE_INT64,
					     [LITERAL_FLOAT] = DTYPE_FLOAT64,
					     [LITERAL_COMPLEX] = DTYPE_COMPLEX128 };
	enum literal_kind kind = count ? numbers->kind : LITERAL_INT;

	if (kind == LITERAL_NONE || kind > LITERAL_COMPLEX)
		return NULL;
	size_t width = dtype_bytes(dtypes[kind], 1);
	g_autofree char *data = g_malloc(count * width + 1);

	for (int64_t i = 0; i < count; i++) {
		if (numbers[i].kind != kind)
			return NULL;
		memcpy(data + i * width,
		       kind >= LITERAL_FLOAT ? (const void *)&numbers[i].number
					     : &numbers[i].integer,
		       width);
	}
	return tensor_new(arena, dtypes[kind], rank, &count, data);
}

const struct tensor *literal_as_array(const struct literal *data, struct arena *arena)
{
	struct tensor text = { .dtype = DTYPE_STRING,
			       .count = 1,
			       .storage = STORED_AS_STRINGS,
			       .length = 1,
			       .strings = &data->text };

	switch (data->kind) {
	case LITERAL_TENSOR:
		return data->tensor;
	case LITERAL_STRING:
	case LITERAL_DEVICE:
		return arena_copy(arena, &text, sizeof(text));
	case LITERAL_LIST:
		return numbers_as_array(data->items, 1, data->count, arena);
	default:
		return numbers_as_array(data, 0, 1, arena);
	}
}

char *literal_item_name(const char *name, const struct literal *data, uint32_t index)
{
	const struct literal *key = data->kind == LITERAL_DICT ? &data->items[index - 1] : NULL;

	if (key && key->kind == LITERAL_STRING)
		return g_strdup_printf("%s.%.*s", name, (int)key->text.size,
				       (const char *)key->text.data);
	return g_strdup_printf("%s.%" PRId64, name, key ? literal_as_int(key, index / 2) : index);
}

bool npz_writer_add(struct npz_writer *writer, const char *name, const struct literal *data,
		    GError **err)
{
	g_auto(Arena) arena = { 0 };
	const struct tensor *tensor = literal_as_array(data, &arena);
	uint32_t step = data->kind == LITERAL_DICT ? 2 : 1;

	if (tensor)
		return add_tensor(writer, name, tensor, err);
	for (uint32_t i = step - 1; literal_has_items(data) && i < data->count; i += step) {
		g_autofree char *inner = literal_item_name(name, data, i);

		if (!npz_writer_add(writer, inner, &data->items[i], err))
			return false;
	}
	return true;
}

struct draft *npz_writer_close(struct npz_writer *writer, GError **err)
{
	GString *end = writer->directory;
	uint64_t count = writer->names->len, start = writer->draft->size, size = end->len;

	/* NumPy knows an empty archive only by the plain record. */
	if (count) {
		g_string_append(end, "PK\6\6");
		PUT(end, "822448888", 44, ZIP64_VERSION, ZIP64_VERSION, 0, 0, count, count, size,
		    start);
		g_string_append(end, "PK\6\7");
		PUT(end, "484", 0, start + size, 1);
	}
	g_string_append(end, "PK\5\6");
	PUT(end, "2222442", 0, 0, MIN(count, UINT16_MAX), MIN(count, UINT16_MAX),
	    MIN(size, UINT32_MAX), MIN(start, UINT32_MAX), 0);
	draft_write(writer->draft, end->str, end->len);
	return draft_finish(writer->draft, err) ? writer->draft : NULL;
}

bool npz_writer_finish(struct npz_writer *writer, GError **err)
{
	return npz_writer_close(writer, err) && draft_place(writer->draft, err);
}
