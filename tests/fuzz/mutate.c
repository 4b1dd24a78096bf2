#include "tests/fuzz/mutate.h"

#include "ir/formats/wire.h"

#include <jansson.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static guint pick(GRand *random, guint count)
{
	return g_rand_int_range(random, 0, (gint32)count);
}

static int64_t awkward_number(GRand *random)
{
	static const int64_t ends[] = { 64,        65,        1 << 16,   1 << 30,   INT32_MAX,
					INT32_MIN, 1LL << 32, 1LL << 62, INT64_MAX, INT64_MIN };

	return g_rand_boolean(random) ? g_rand_int_range(random, -4, 28)
				      : ends[pick(random, G_N_ELEMENTS(ends))];
}

bool mutate_bytes(GByteArray *input, GRand *random)
{
	guint size = input->len;

	g_byte_array_set_size(input, size + 64);
	g_byte_array_set_size(input, LLVMFuzzerMutate(input->data, size, input->len));
	return true;
}

/* Empty unless all of the bytes are fields. */
static GArray *list_fields(const GByteArray *message)
{
	GArray *fields = g_array_new(false, false, sizeof(struct wire_field));
	const uint8_t *start = message->data, *at = start,
		      *end = start ? start + message->len : NULL;

	while (at != end) {
		struct wire_field field = { .whole.from = at - start };
		uint64_t tag, number = 0;

		if (!wire_take_varint(&at, end, &tag) || tag < 8 || tag > UINT16_MAX)
			return g_array_set_size(fields, 0);
		field.number = tag >> 3;
		field.type = tag & 7;
		bool is_counted = field.type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
		bool is_whole =
			field.type == PROTOBUF_C_WIRE_TYPE_32BIT ||
			((is_counted || !field.type) && wire_take_varint(&at, end, &number));
		uint64_t size = is_counted ? number : field.type ? 4 : 0;

		if (!is_whole || size > (uint64_t)(end - at))
			return g_array_set_size(fields, 0);
		field.payload = (struct span){ at - start, at - start + size };
		at += size;
		field.whole.to = at - start;
		g_array_append_val(fields, field);
	}
	return fields;
}

static void append_span(GByteArray *to, const GByteArray *from, struct span span)
{
	g_byte_array_append(to, from->data + span.from, span_size(span));
}

static void append_changed(GByteArray *to, const GByteArray *message, struct wire_field field,
			   GRand *random)
{
	g_autoptr(GByteArray) payload = g_byte_array_new();

	if (field.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
		wire_put_tag(to, field.number, PROTOBUF_C_WIRE_TYPE_VARINT);
		wire_put_varint(to, awkward_number(random));
		return;
	}
	append_span(payload, message, field.payload);
	if (payload->len >= 8 && !(payload->len % 8) && !pick(random, 3))
		memcpy(payload->data + 8 * (size_t)pick(random, payload->len / 8),
		       &(int64_t){ awkward_number(random) }, 8);
	else if (!mutate_protobuf(payload, random))
		mutate_bytes(payload, random);
	wire_put_tag(to, field.number, field.type);
	wire_put_varint(to, payload->len);
	g_byte_array_append(to, payload->data, payload->len);
}

/* It aims at a byte and not at a field, since the large fields hold the most. */
bool mutate_protobuf(GByteArray *input, GRand *random)
{
	g_autoptr(GArray) fields = list_fields(input);
	g_autoptr(GByteArray) changed = g_byte_array_new();

	if (!fields->len)
		return false;
	const struct wire_field *all = (void *)fields->data, *field = all;
	guint aim = pick(random, input->len), choice = pick(random, 16);

	while (field->whole.to <= aim)
		field++;
	append_span(changed, input, (struct span){ 0, field->whole.from });
	if (choice == 1)
		append_span(changed, input, field->whole);
	if (choice == 1 || choice == 2)
		append_span(changed, input, all[pick(random, fields->len)].whole);
	if (choice > 2)
		append_changed(changed, input, *field, random);
	append_span(changed, input, (struct span){ field->whole.to, input->len });
	g_byte_array_append(g_byte_array_set_size(input, 0), changed->data, changed->len);
	return true;
}

struct member {
	json_t *holder, *value;
	const char *key; /* NULL in an array */
	size_t index;
};

static void list_members(json_t *holder, GArray *members)
{
	struct member member = { holder };

	json_array_foreach(holder, member.index, member.value)
	{
		g_array_append_val(members, member);
		list_members(member.value, members);
	}
	json_object_foreach (holder, member.key, member.value) {
		g_array_append_val(members, member);
		list_members(member.value, members);
	}
}

/* Most often one that stands under the same key elsewhere, and so makes sense here. */
static json_t *other_value(const GArray *members, struct member member, GRand *random)
{
	struct member other = member;

	if (json_is_integer(member.value) && pick(random, 4))
		return json_integer(awkward_number(random));
	for (guint tries = pick(random, 8) ? 200 : 1; tries--;) {
		other = g_array_index(members, struct member, pick(random, members->len));
		if (other.value != member.value && !g_strcmp0(other.key, member.key) &&
		    json_typeof(other.value) == json_typeof(member.value))
			break;
	}
	return json_deep_copy(other.value);
}

bool mutate_json(GByteArray *input, GRand *random)
{
	json_t *root = json_loadb((char *)input->data, input->len, 0, NULL);
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct member));

	list_members(root, members);
	if (!members->len) {
		json_decref(root);
		return false;
	}
	struct member member = g_array_index(members, struct member, pick(random, members->len));
	guint choice = pick(random, 8);
	json_t *other = choice ? other_value(members, member, random) : NULL;

	if (member.key && other)
		json_object_set_new(member.holder, member.key, other);
	else if (member.key)
		json_object_del(member.holder, member.key);
	else if (!other)
		json_array_remove(member.holder, member.index);
	else if (choice == 1)
		json_array_insert_new(member.holder, member.index, other);
	else
		json_array_set_new(member.holder, member.index, other);
	g_autofree char *text = json_dumps(root, JSON_COMPACT);

	g_byte_array_append(g_byte_array_set_size(input, 0), (guint8 *)text, strlen(text));
	json_decref(root);
	return true;
}

static struct span pick_word(const GByteArray *text, GRand *random)
{
	guint from = pick(random, text->len), to = from;

	while (from && g_ascii_isalnum(text->data[from - 1]))
		from--;
	while (to < text->len && g_ascii_isalnum(text->data[to]))
		to++;
	return (struct span){ from, to };
}

/* Half the time a number gives way to an awkward one, or a word to another of the same text. */
bool mutate_words(GByteArray *input, GRand *random)
{
	if (!input->len)
		return false;
	if (g_rand_boolean(random))
		return mutate_bytes(input, random);
	struct span word = pick_word(input, random);
	g_autoptr(GByteArray) changed = g_byte_array_new();
	g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, awkward_number(random));

	append_span(changed, input, (struct span){ 0, word.from });
	if (span_size(word) && g_ascii_isdigit(input->data[word.from]))
		g_byte_array_append(changed, (guint8 *)number, strlen(number));
	else
		append_span(changed, input, pick_word(input, random));
	append_span(changed, input, (struct span){ word.to, input->len });
	g_byte_array_append(g_byte_array_set_size(input, 0), changed->data, changed->len);
	return true;
}
