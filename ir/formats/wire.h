/*
 * Finds the fields of protobuf messages in a file without decoding them. protobuf-c copies every
 * byte that it is shown, so a reader uses this to keep weights away from it.
 */
#pragma once

#include "ir/graph/arena.h"
#include "ir/graph/data_file.h"

#include <protobuf-c/protobuf-c.h>

enum {
	LONGEST_VARINT = 10
};

struct span {
	uint64_t from, to;
};

static inline uint64_t span_size(struct span span)
{
	return span.to - span.from;
}

struct wire_field {
	uint32_t number;
	ProtobufCWireType type;
	struct span whole, payload;
};

/* A window onto the file. Set `file` and leave the rest zero. */
typedef struct wire {
	const struct data_file *file;
	uint8_t *buffer;
	size_t capacity;
	struct span held;
} Wire;

void wire_clear(struct wire *wire);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wire, wire_clear)

/* The bytes stay valid until the next call. */
const uint8_t *wire_bytes(struct wire *wire, struct span span, GError **err);
/* Takes the first field off `message`, which must not be empty. */
bool wire_next(struct wire *wire, struct span *message, struct wire_field *field, GError **err);

bool wire_take_varint(const uint8_t **at, const uint8_t *end, uint64_t *number);

/* Gives the number of bytes that it took. */
static inline size_t wire_encode_varint(uint8_t encoded[LONGEST_VARINT], uint64_t number)
{
	size_t size = 0;

	for (; number >= 0x80; number >>= 7)
		encoded[size++] = number | 0x80;
	encoded[size++] = number;
	return size;
}

void wire_put_varint(GByteArray *bytes, uint64_t number);
void wire_put_tag(GByteArray *bytes, uint32_t number, ProtobufCWireType type);

/* Makes protobuf-c unpack into the arena, so that a message needs no freeing. */
ProtobufCAllocator wire_allocator(struct arena *arena);
