/*
 * Writes protobuf messages of any size without holding them in memory. A message starts with its
 * length, so the same calls are made twice: first to measure, and then to write.
 */
#pragma once

#include "ir/formats/draft.h"
#include "ir/graph/notes.h"

struct encoder {
	struct draft *draft; /* NULL while measuring */
	GArray *lengths;     /* uint32_t: of each nested message, in the order of opening */
	guint opened;
	uint64_t size;
};

/*
 * Put its fields in the order of their numbers. The unknown fields of its notes are merged in, and
 * one of those gives way to a field of the same number.
 */
struct message {
	struct encoder *encoder;
	const uint8_t *unknown, *unknown_end;
	uint32_t omitted;
	guint index;
	uint64_t start;
};

/* Whether an error or Ctrl-C has made further calls pointless. */
bool encoder_stopped(const struct encoder *encoder);

/* `notes` may be NULL. */
struct message message_outermost(struct encoder *encoder, const struct notes *notes);
struct message message_open(struct message *outer, uint32_t field, const struct notes *notes);
void message_close(struct message *message);

/* Whether the file that the notes came from left this field out. */
static inline bool message_omits(const struct message *message, uint32_t field)
{
	return field < 32 && message->omitted >> field & 1;
}

/* These leave out a zero or an empty value if the message omits the field. */
void put_int(struct message *message, uint32_t field, int64_t number);
void put_float(struct message *message, uint32_t field, float number);
void put_bytes(struct message *message, uint32_t field, const void *data, size_t size);
/* NULL is left out. */
void put_text(struct message *message, uint32_t field, const char *text);

void put_from_file(struct message *message, uint32_t field, const struct data_file *file,
		   uint64_t offset, uint64_t size);
/* One item of a packed list, which is opened like a message. */
void put_packed_varint(struct message *list, uint64_t number);
