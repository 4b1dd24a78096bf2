#include "ir/formats/encoder.h"

#include "ir/formats/wire.h"
#include "ir/graph/error.h"

#define OUTERMOST G_MAXUINT

bool encoder_stopped(const struct encoder *encoder)
{
	return interrupted || (encoder->draft && encoder->draft->error);
}

static void emit(struct encoder *encoder, const void *data, size_t size)
{
	encoder->size += size;
	if (encoder->draft)
		draft_write(encoder->draft, data, size);
}

static void emit_varint(struct encoder *encoder, uint64_t number)
{
	uint8_t encoded[LONGEST_VARINT];

	emit(encoder, encoded, wire_encode_varint(encoded, number));
}

/* Steps over a field that a reader has already found whole, and gives its number. */
static uint32_t skip_field(const uint8_t **at, const uint8_t *end)
{
	uint64_t tag, size;

	wire_take_varint(at, end, &tag);
	switch (tag & 7) {
	case PROTOBUF_C_WIRE_TYPE_32BIT:
		size = 4;
		break;
	case PROTOBUF_C_WIRE_TYPE_64BIT:
		size = 8;
		break;
	case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
		wire_take_varint(at, end, &size);
		break;
	default:
		wire_take_varint(at, end, &size);
		size = 0;
	}
	*at += MIN(size, (uint64_t)(end - *at));
	return tag >> 3;
}

static void emit_unknown_before(struct message *message, uint32_t field)
{
	while (message->unknown != message->unknown_end) {
		const uint8_t *next = message->unknown;
		uint32_t number = skip_field(&next, message->unknown_end);

		if (number > field)
			return;
		if (number < field)
			emit(message->encoder, message->unknown, next - message->unknown);
		message->unknown = next;
	}
}

static void emit_tag(struct message *message, uint32_t field, ProtobufCWireType type)
{
	emit_unknown_before(message, field);
	emit_varint(message->encoder, field << 3 | type);
}

struct message message_outermost(struct encoder *encoder, const struct notes *notes)
{
	struct message message = { encoder, .index = OUTERMOST, .start = encoder->size };

	if (notes && notes->unknown.size) {
		message.unknown = (const uint8_t *)notes->unknown.data;
		message.unknown_end = message.unknown + notes->unknown.size;
	}
	message.omitted = notes ? notes->omitted : 0;
	return message;
}

struct message message_open(struct message *outer, uint32_t field, const struct notes *notes)
{
	struct encoder *encoder = outer->encoder;
	guint index = encoder->opened++;

	emit_tag(outer, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
	if (index >= encoder->lengths->len)
		g_array_set_size(encoder->lengths, 2 * index + 1);
	if (encoder->draft)
		emit_varint(encoder, g_array_index(encoder->lengths, uint32_t, index));
	struct message message = message_outermost(encoder, notes);

	message.index = index;
	return message;
}

void message_close(struct message *message)
{
	struct encoder *encoder = message->encoder;

	emit_unknown_before(message, UINT32_MAX);
	if (message->index == OUTERMOST)
		return;
	uint32_t *length = &g_array_index(encoder->lengths, uint32_t, message->index);
	uint64_t size = encoder->size - message->start;

	if (!encoder->draft) {
		*length = MIN(size, UINT32_MAX);
		emit_varint(encoder, size);
	} else if (size != *length && !encoder_stopped(encoder)) {
		error_set(&encoder->draft->error, "the model changed while it was being written");
	}
}

void put_int(struct message *message, uint32_t field, int64_t number)
{
	if (!number && message_omits(message, field))
		return;
	emit_tag(message, field, PROTOBUF_C_WIRE_TYPE_VARINT);
	emit_varint(message->encoder, number);
}

void put_float(struct message *message, uint32_t field, float number)
{
	if (number == 0 && message_omits(message, field))
		return;
	emit_tag(message, field, PROTOBUF_C_WIRE_TYPE_32BIT);
	emit(message->encoder, &number, sizeof(number));
}

void put_bytes(struct message *message, uint32_t field, const void *data, size_t size)
{
	if (!size && message_omits(message, field))
		return;
	emit_tag(message, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
	emit_varint(message->encoder, size);
	emit(message->encoder, data, size);
}

void put_text(struct message *message, uint32_t field, const char *text)
{
	if (text)
		put_bytes(message, field, text, strlen(text));
}

void put_from_file(struct message *message, uint32_t field, const struct data_file *file,
		   uint64_t offset, uint64_t size)
{
	struct encoder *encoder = message->encoder;

	emit_tag(message, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
	emit_varint(encoder, size);
	encoder->size += size;
	if (encoder->draft)
		draft_copy(encoder->draft, file, offset, size);
}

void put_packed_varint(struct message *list, uint64_t number)
{
	emit_varint(list->encoder, number);
}
