#include "ir/formats/wire.h"

#include "ir/graph/error.h"

enum {
	SHORT_READ = 4 << 10,
	LONG_READ = 128 << 10,
	LARGEST_FIELD_NUMBER = (1 << 29) - 1,
};

void wire_clear(struct wire *wire)
{
	g_free(wire->buffer);
}

static bool refill(struct wire *wire, struct span span, GError **err)
{
	/* Read ahead when going through the file, but not when hopping from weight to weight. */
	bool onward = span.from >= wire->held.from && span.from <= wire->held.to + SHORT_READ;
	uint64_t ahead =
		onward ? CLAMP(2 * span_size(wire->held), SHORT_READ, LONG_READ) : SHORT_READ;
	uint64_t size = MAX(span_size(span), MIN(ahead, data_file_size(wire->file) - span.from));

	wire->held = (struct span){ 0 };
	if (size >= wire->capacity) {
		g_free(wire->buffer);
		wire->buffer = g_try_malloc(MAX(size, LONG_READ) + 1);
		wire->capacity = wire->buffer ? MAX(size, LONG_READ) + 1 : 0;
	}
	if (!wire->buffer)
		return fail(err, "not enough memory for a field of %" G_GUINT64_FORMAT " bytes",
			    size);
	if (!data_file_read(wire->file, span.from, wire->buffer, size, err))
		return false;
	wire->held = (struct span){ span.from, span.from + size };
	return true;
}

const uint8_t *wire_bytes(struct wire *wire, struct span span, GError **err)
{
	bool held = wire->buffer && span.from >= wire->held.from && span.to <= wire->held.to;

	return held || refill(wire, span, err) ? wire->buffer + (span.from - wire->held.from)
					       : NULL;
}

bool wire_take_varint(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
	*number = 0;
	for (int shift = 0; *at < end && shift < 64; shift += 7) {
		uint8_t byte = *(*at)++;

		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static bool damaged(uint64_t offset, GError **err)
{
	return fail(err, "the file is damaged at byte %" G_GUINT64_FORMAT, offset);
}

static bool overruns(const struct wire *wire, struct span message, uint64_t needed, GError **err)
{
	if (message.to < data_file_size(wire->file))
		return damaged(message.from, err);
	return fail(err,
		    "the file is truncated: it has %" G_GUINT64_FORMAT
		    " bytes and should have at least %" G_GUINT64_FORMAT,
		    message.to, needed);
}

bool wire_next(struct wire *wire, struct span *message, struct wire_field *field, GError **err)
{
	struct span head = { message->from, MIN(message->to, message->from + 2 * LONGEST_VARINT) };
	const uint8_t *start = wire_bytes(wire, head, err), *at = start;
	uint64_t tag, size = 0;

	if (!start)
		return false;
	const uint8_t *end = start + span_size(head);
	bool whole = wire_take_varint(&at, end, &tag);

	field->number = tag >> 3;
	field->type = tag & 7;
	if (field->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
		whole = whole && wire_take_varint(&at, end, &size);
	} else if (field->type == PROTOBUF_C_WIRE_TYPE_VARINT) {
		const uint8_t *after = at;

		whole = whole && wire_take_varint(&after, end, &size);
		size = after - at;
	} else if (field->type == PROTOBUF_C_WIRE_TYPE_32BIT) {
		size = 4;
	} else if (field->type == PROTOBUF_C_WIRE_TYPE_64BIT) {
		size = 8;
	} else {
		return damaged(message->from, err);
	}
	uint64_t from = message->from + (at - start);

	if (!field->number || tag >> 3 > LARGEST_FIELD_NUMBER || size > INT64_MAX ||
	    (!whole && head.to < message->to))
		return damaged(message->from, err);
	if (!whole || size > message->to - from)
		return overruns(wire, *message, whole ? from + size : message->to + 1, err);
	field->payload = (struct span){ from, from + size };
	field->whole = (struct span){ message->from, from + size };
	message->from = from + size;
	return true;
}

void wire_put_varint(GByteArray *bytes, uint64_t number)
{
	uint8_t encoded[LONGEST_VARINT];

	g_byte_array_append(bytes, encoded, wire_encode_varint(encoded, number));
}

void wire_put_tag(GByteArray *bytes, uint32_t number, ProtobufCWireType type)
{
	wire_put_varint(bytes, (uint64_t)number << 3 | type);
}

static void *allocate(void *arena, size_t size)
{
	return arena_alloc_raw(arena, size);
}

static void release(void *arena, void *piece)
{
}

ProtobufCAllocator wire_allocator(struct arena *arena)
{
	return (ProtobufCAllocator){ allocate, release, arena };
}
