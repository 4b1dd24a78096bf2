/* Declared types, and the parts of messages that are kept without being understood. */
#include "ir/formats/onnx/reader.h"
#include "ir/formats/wire.h"
#include "ir/graph/bounds.h"

const struct property *read_properties(struct reader *reader, Onnx__Property **protos, size_t count)
{
	struct property *properties = arena_new(reader->arena, struct property, count);

	for (size_t i = 0; i < count; i++) {
		properties[i].key = arena_strdup(reader->arena, or_empty(protos[i]->key));
		properties[i].value =
			arena_copy(reader->arena, protos[i]->value.data, protos[i]->value.len);
		properties[i].value_size = protos[i]->value.len;
		properties[i].notes = read_notes(
			reader, &protos[i]->base, NULL, NULL, 0,
			(struct oddities){ omitted_unless(protos[i]->key, PROPERTY_KEY) |
					   omitted_unless(protos[i]->has_value, PROPERTY_VALUE) });
	}
	return properties;
}

static struct blob read_unknown_fields(struct reader *reader, const ProtobufCMessage *message,
				       const ProtobufCMessage *strays)
{
	if (!message->n_unknown_fields && !strays)
		return (struct blob){ 0 };
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	if (strays) {
		g_byte_array_set_size(bytes, protobuf_c_message_get_packed_size(strays));
		protobuf_c_message_pack(strays, bytes->data);
	}
	for (unsigned i = 0; i < message->n_unknown_fields; i++) {
		const ProtobufCMessageUnknownField *field = &message->unknown_fields[i];

		wire_put_tag(bytes, field->tag, field->wire_type);
		g_byte_array_append(bytes, field->data, field->len);
	}
	return (struct blob){ arena_copy(reader->arena, bytes->data, bytes->len), bytes->len };
}

const struct notes *read_notes(struct reader *reader, const ProtobufCMessage *message,
			       const ProtobufCBinaryData *doc, Onnx__Property **properties,
			       size_t n_properties, struct oddities oddities)
{
	if (!doc && !n_properties && !message->n_unknown_fields && !oddities.omitted &&
	    !oddities.strays)
		return NULL;
	struct notes *notes = arena_new(reader->arena, struct notes, 1);

	if (doc)
		notes->doc =
			(struct blob){ arena_copy(reader->arena, doc->data, doc->len), doc->len };
	notes->properties = read_properties(reader, properties, n_properties);
	notes->n_properties = n_properties;
	notes->unknown = read_unknown_fields(reader, message, oddities.strays);
	notes->omitted = oddities.omitted;
	return notes;
}

static void read_shape(struct reader *reader, const Onnx__Shape *shape, struct type *type)
{
	if (shape->n_dims > MAX_RANK) {
		reader_refuse(reader, "a declared shape has rank %zu, past the limit of %d",
			      shape->n_dims, MAX_RANK);
		return;
	}
	struct declared_dim *dims = arena_new(reader->arena, struct declared_dim, shape->n_dims);

	for (size_t i = 0; i < shape->n_dims; i++) {
		const Onnx__Dim *dim = shape->dims[i];
		bool named = dim->name && *dim->name;

		dims[i].size = dim->has_size && !named ? MAX(dim->size, -1) : -1;
		dims[i].name = named ? arena_strdup(reader->arena, dim->name) : NULL;
	}
	type->rank = shape->n_dims;
	type->dims = dims;
}

static struct type *read_type_at(struct reader *reader, const Onnx__Type *proto, int depth)
{
	if (depth > MAX_NESTING)
		reader_refuse(reader, "a type nests deeper than the limit of %d", MAX_NESTING);
	if (!proto || depth > MAX_NESTING)
		return NULL;
	const Onnx__TensorType *tensor = proto->tensor ? proto->tensor : proto->sparse_tensor;
	struct type *type = arena_new(reader->arena, struct type, 1);

	type->rank = -1;
	if (tensor) {
		type->kind = TYPE_TENSOR;
		type->dtype = dtype_from_onnx(tensor->dtype);
		if (tensor->shape)
			read_shape(reader, tensor->shape, type);
	} else if (proto->sequence) {
		type->kind = TYPE_SEQUENCE;
		type->element = read_type_at(reader, proto->sequence->member, depth + 1);
	} else if (proto->maybe) {
		type->kind = TYPE_OPTIONAL;
		type->element = read_type_at(reader, proto->maybe->member, depth + 1);
	} else if (proto->map) {
		type->kind = TYPE_MAP;
		type->dtype = dtype_from_onnx(proto->map->key_dtype);
		type->element = read_type_at(reader, proto->map->member, depth + 1);
	}
	return type;
}

const struct type *read_type(struct reader *reader, const Onnx__Type *proto)
{
	struct type *type = read_type_at(reader, proto, 0);

	if (!type)
		return NULL;
	uint8_t *encoded = arena_alloc(reader->arena, onnx__type__get_packed_size(proto) + 1);

	type->encoded = (struct blob){ (char *)encoded, onnx__type__pack(proto, encoded) };
	return type;
}

struct declaration *read_declaration(struct reader *reader, const Onnx__ValueInfo *proto)
{
	struct declaration *declared = arena_new(reader->arena, struct declaration, 1);

	declared->type = read_type(reader, proto->type);
	declared->notes = READ_NOTES(reader, proto, omitted_unless(proto->name, VALUE_INFO_NAME));
	return declared;
}
