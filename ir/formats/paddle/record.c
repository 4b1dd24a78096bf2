#include "ir/formats/paddle/record.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"
#include "ir/graph/paddle.h"

#include "paddle.pb-c.h"

/* The offsets that cut a tensor into sequences, with their count, as the record has them. */
#define NOTE_LOD "paddle.lod"

enum {
	MAX_LOD_LEVELS = 64,
	MAX_LOD_BYTES = 1 << 24,
	MAX_DESCRIPTION = 1 << 10,
};

struct cursor {
	struct wire *wire;
	uint64_t at;
	enum record_state state;
};

static bool require(struct cursor *cursor, bool holds, enum record_state otherwise)
{
	if (!holds && !cursor->state)
		cursor->state = otherwise;
	return !cursor->state;
}

static bool skip(struct cursor *cursor, uint64_t size)
{
	if (!require(cursor, size <= data_file_size(cursor->wire->file) - cursor->at,
		     RECORD_CUT_SHORT))
		return false;
	cursor->at += size;
	return true;
}

/* NULL once anything has gone wrong. */
static const uint8_t *take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes =
		skip(cursor, size)
			? wire_bytes(cursor->wire, (struct span){ cursor->at - size, cursor->at },
				     NULL)
			: NULL;

	require(cursor, bytes, RECORD_DAMAGED);
	return bytes;
}

static uint64_t take_number(struct cursor *cursor, size_t size, uint64_t most)
{
	const uint8_t *bytes = take(cursor, size);
	uint64_t number = 0;

	if (bytes)
		memcpy(&number, bytes, size);
	return require(cursor, number <= most, RECORD_DAMAGED) ? number : 0;
}

static const struct notes *take_lod(struct cursor *cursor, struct arena *arena)
{
	uint64_t start = cursor->at, levels = take_number(cursor, 8, MAX_LOD_LEVELS);

	for (uint64_t i = 0; i < levels; i++)
		skip(cursor, take_number(cursor, 8, MAX_LOD_BYTES));
	uint64_t size = cursor->at - start;

	cursor->at = start;
	const uint8_t *bytes = take(cursor, size);

	if (!bytes || !levels)
		return NULL;
	struct property lod = { NOTE_LOD, arena_copy(arena, bytes, size), size };
	struct notes notes = { .properties = arena_copy(arena, &lod, sizeof(lod)),
			       .n_properties = 1 };

	return arena_copy(arena, &notes, sizeof(notes));
}

static void take_description(struct cursor *cursor, struct arena *arena, struct tensor *tensor)
{
	ProtobufCAllocator allocator = wire_allocator(arena);
	uint64_t size = take_number(cursor, 4, MAX_DESCRIPTION);
	const uint8_t *bytes = take(cursor, size);
	const Paddle__Tensor *proto =
		bytes ? paddle__tensor__unpack(&allocator, size, bytes) : NULL;

	if (!require(cursor, proto && proto->has_dtype && proto->n_dims <= MAX_RANK,
		     RECORD_DAMAGED))
		return;
	tensor->dtype = dtype_from_paddle(proto->dtype);
	tensor->source_dtype = tensor->dtype;
	tensor->rank = proto->n_dims;
	tensor->dims = proto->dims;
	tensor->count = checked_element_count(proto->dims, proto->n_dims);
	require(cursor, tensor->dtype, RECORD_DAMAGED);
	if (!require(cursor, tensor->count >= 0, RECORD_DAMAGED))
		tensor->count = 0;
}

enum record_state record_read(struct wire *wire, uint64_t *offset, struct arena *arena,
			      struct tensor *tensor)
{
	struct cursor cursor = { wire, *offset };

	*tensor = (struct tensor){ .storage = STORED_IN_FILE, .file = wire->file };
	take_number(&cursor, 4, 0);
	tensor->notes = take_lod(&cursor, arena);
	take_number(&cursor, 4, 0);
	take_description(&cursor, arena, tensor);
	tensor->offset = cursor.at;
	tensor->length = tensor_bytes(tensor);
	if (skip(&cursor, tensor->length))
		*offset = cursor.at;
	return cursor.state;
}

static void write_header(struct draft *draft, const struct tensor *tensor)
{
	static const uint8_t zeros[8];
	Paddle__Tensor proto = PADDLE__TENSOR__INIT;
	uint8_t description[(MAX_RANK + 1) * (LONGEST_VARINT + 1)];

	proto.has_dtype = true;
	proto.dtype = dtype_to_paddle(tensor->dtype);
	proto.n_dims = tensor->rank;
	proto.dims = (int64_t *)tensor->dims;
	uint32_t size = paddle__tensor__pack(&proto, description);

	draft_write(draft, zeros, 4);
	if (notes_property(tensor->notes, NOTE_LOD))
		draft_write(draft, tensor->notes->properties->value,
			    tensor->notes->properties->value_size);
	else
		draft_write(draft, zeros, 8);
	draft_write(draft, zeros, 4);
	draft_write(draft, &size, sizeof(size));
	draft_write(draft, description, size);
}

bool record_write(struct draft *draft, const struct tensor *tensor, GError **err)
{
	if (tensor->defect)
		return fail(err, "%s", tensor->defect);
	if (dtype_to_paddle(tensor->dtype) < 0)
		return fail(err, "Paddle stores no tensors of %s", dtype_name(tensor->dtype));
	if (tensor->rank > MAX_RANK)
		return fail(err, "its rank is past the limit of %d", MAX_RANK);
	write_header(draft, tensor);
	if (tensor->storage == STORED_IN_FILE) {
		draft_copy(draft, tensor->file, tensor->offset, tensor->length);
		return true;
	}
	g_autoptr(GBytes) bytes = tensor_read(tensor, err);

	if (bytes)
		draft_write(draft, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	return bytes;
}
