#include "ir/engines/packing.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

/* A block within a block takes a few levels of a TorchScript file's description. */
enum {
	MAX_LITERAL_DEPTH = 16 * MAX_NESTING
};

static void put(FILE *stream, const void *data, size_t size)
{
	if (size)
		fwrite_unlocked(data, 1, size, stream);
}

static void put_number(FILE *stream, uint64_t number)
{
	put(stream, &number, sizeof(number));
}

static void put_blob(FILE *stream, const void *data, size_t size)
{
	put_number(stream, size);
	put(stream, data, size);
}

/* Only what tells whether it has changed, so that equal tensors are equal bytes. */
static void put_file(FILE *stream, const struct data_file *file)
{
	put_blob(stream, file->path, strlen(file->path));
	put_number(stream, file->fd);
	put_number(stream, file->opened.st_ino);
	put_number(stream, file->opened.st_size);
	put_number(stream, file->opened.st_mtim.tv_sec);
	put_number(stream, file->opened.st_mtim.tv_nsec);
}

static bool put_tensor(FILE *stream, const struct tensor *tensor, GError **err)
{
	if (tensor->defect)
		return fail(err, "%s", tensor->defect);
	if (tensor->file && tensor->file->unavailable)
		return fail(err, "%s: %s", tensor->file->path, tensor->file->unavailable);
	bool stays = tensor->storage == STORED_IN_FILE || tensor->storage == STORED_AS_STRINGS;

	put_number(stream, tensor->dtype);
	put_blob(stream, tensor->dims, tensor->rank * sizeof(*tensor->dims));
	put_number(stream, stays ? tensor->storage : STORED_IN_MEMORY);
	if (tensor->storage == STORED_IN_FILE) {
		put_number(stream, tensor->offset);
		put_number(stream, tensor->file != NULL);
		if (tensor->file)
			put_file(stream, tensor->file);
	} else if (tensor->storage == STORED_AS_STRINGS) {
		for (int64_t i = 0; i < tensor->count; i++)
			put_blob(stream, tensor->strings[i].data, tensor->strings[i].size);
	} else if (tensor->storage == STORED_IN_MEMORY) {
		put_blob(stream, tensor->data, dtype_bytes(tensor->dtype, tensor->count));
	} else {
		g_autoptr(GBytes) bytes = tensor_read(tensor, err);

		if (!bytes)
			return false;
		put_blob(stream, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	}
	return true;
}

bool literal_pack(FILE *stream, const struct literal *literal, GError **err)
{
	putc_unlocked(literal->kind, stream);
	switch (literal->kind) {
	case LITERAL_NONE:
		break;
	case LITERAL_BOOL:
	case LITERAL_INT:
	case LITERAL_INPUT:
		put_number(stream, literal->integer);
		break;
	case LITERAL_FLOAT:
		put(stream, &literal->number.real, sizeof(double));
		break;
	case LITERAL_COMPLEX:
		put(stream, &literal->number, sizeof(literal->number));
		break;
	case LITERAL_STRING:
	case LITERAL_DEVICE:
	case LITERAL_OBJECT:
		put_blob(stream, literal->text.data, literal->text.size);
		break;
	case LITERAL_TENSOR:
		return put_tensor(stream, literal->tensor, err);
	case LITERAL_LIST:
	case LITERAL_TUPLE:
	case LITERAL_DICT:
		put_number(stream, literal->count);
		for_each_item (item, literal)
			if (!literal_pack(stream, item, err))
				return false;
		break;
	}
	return true;
}

struct source {
	FILE *stream;
	struct arena *arena;
	bool ended;
};

static void take(struct source *source, void *data, size_t size)
{
	source->ended = source->ended || fread_unlocked(data, 1, size, source->stream) != size;
}

static uint64_t take_number(struct source *source)
{
	uint64_t number = 0;

	take(source, &number, sizeof(number));
	return source->ended ? 0 : number;
}

static struct blob take_blob(struct source *source)
{
	size_t size = take_number(source);
	char *data = arena_alloc_raw(source->arena, size + 1);

	take(source, data, size);
	data[size] = '\0';
	return (struct blob){ data, source->ended ? 0 : size };
}

static const struct data_file *take_file(struct source *source)
{
	struct data_file *file = arena_new(source->arena, struct data_file, 1);

	file->path = (char *)take_blob(source).data;
	file->fd = (int)take_number(source);
	file->opened.st_ino = take_number(source);
	file->opened.st_size = (off_t)take_number(source);
	file->opened.st_mtim.tv_sec = (time_t)take_number(source);
	file->opened.st_mtim.tv_nsec = (long)take_number(source);
	return file;
}

static const struct tensor *take_tensor(struct source *source)
{
	struct tensor *tensor = arena_new(source->arena, struct tensor, 1);

	tensor->source_dtype = tensor->dtype = take_number(source);
	struct blob dims = take_blob(source);
	uint64_t count = 1;

	tensor->dims = (const int64_t *)dims.data;
	tensor->rank = (int)(dims.size / sizeof(int64_t));
	for (int i = 0; i < tensor->rank; i++)
		count *= tensor->dims[i];
	tensor->count = (int64_t)count;
	tensor->length = dtype_bytes(tensor->dtype, tensor->count);
	tensor->storage = take_number(source);
	if (tensor->storage == STORED_IN_FILE) {
		tensor->offset = take_number(source);
		tensor->file = take_number(source) ? take_file(source) : NULL;
	} else if (tensor->storage == STORED_AS_STRINGS) {
		struct blob *strings = arena_new(source->arena, struct blob, count);

		for (uint64_t i = 0; i < count; i++)
			strings[i] = take_blob(source);
		tensor->strings = strings;
		tensor->length = count;
	} else {
		tensor->data = take_blob(source).data;
	}
	return tensor;
}

static void take_literal(struct source *source, struct literal *literal, int depth)
{
	uint8_t kind = LITERAL_NONE;

	source->ended |= depth > MAX_LITERAL_DEPTH;
	take(source, &kind, 1);
	*literal = (struct literal){ kind };
	if (kind == LITERAL_BOOL || kind == LITERAL_INT || kind == LITERAL_INPUT) {
		literal->integer = (int64_t)take_number(source);
	} else if (kind == LITERAL_FLOAT || kind == LITERAL_COMPLEX) {
		take(source, &literal->number, (kind == LITERAL_FLOAT ? 1 : 2) * sizeof(double));
	} else if (kind == LITERAL_TENSOR) {
		literal->tensor = take_tensor(source);
	} else if (literal_has_items(literal)) {
		literal->count = take_number(source);
		struct literal *items = arena_new(source->arena, struct literal, literal->count);

		for (uint32_t i = 0; i < literal->count && !source->ended; i++)
			take_literal(source, &items[i], depth + 1);
		literal->items = items;
	} else if (kind != LITERAL_NONE) {
		literal->text = take_blob(source);
	}
}

const struct literal *literal_unpack(FILE *stream, struct arena *arena)
{
	struct source source = { stream, arena };
	struct literal *literal = arena_new(arena, struct literal, 1);

	take_literal(&source, literal, 0);
	return source.ended ? NULL : literal;
}

GBytes *literal_to_bytes(const struct literal *literal, GError **err)
{
	char *data = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&data, &size);
	bool packed = literal_pack(stream, literal, err);

	if (ferror(stream) && packed)
		packed = fail(err, "there is not enough memory");
	fclose(stream);
	if (packed)
		return g_bytes_new_with_free_func(data, size, free, data);
	free(data);
	return NULL;
}

const struct literal *literal_from_bytes(const void *data, size_t size, struct arena *arena)
{
	FILE *stream = fmemopen((void *)data, size, "r");
	const struct literal *literal = literal_unpack(stream, arena);

	fclose(stream);
	return literal;
}
