#include "ir/formats/onnx/unpack.h"

#include "ir/formats/onnx/codes.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

enum {
	/* A message up to this size goes to protobuf-c as it is, tensors and all. */
	SMALL_MESSAGE = 1024,
	/* A block within a block is a graph in an attribute in a node. */
	MAX_MESSAGE_DEPTH = 3 * MAX_NESTING + 8,
	PADDED_LENGTH = 5,
};

/* Copies messages out of the file, less the tensor data. */
struct slimmer {
	struct wire *wire;
	GByteArray *slim;
	struct node_fields *nodes; /* NULL to keep all nodes */
	GError **err;
};

static bool is_delimited(const struct wire_field *field)
{
	return field->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

static bool copy_span(struct slimmer *slimmer, struct span span)
{
	if (span_size(span) + slimmer->slim->len > INT32_MAX)
		return fail(slimmer->err, "the model has over 2 GB that is not tensor data");
	const uint8_t *bytes = wire_bytes(slimmer->wire, span, slimmer->err);

	if (bytes)
		g_byte_array_append(slimmer->slim, bytes, span_size(span));
	return bytes;
}

static bool holds_numbers(uint32_t field)
{
	return field == TENSOR_RAW_DATA || field == TENSOR_FLOAT_DATA ||
	       field == TENSOR_INT32_DATA || field == TENSOR_INT64_DATA ||
	       field == TENSOR_DOUBLE_DATA || field == TENSOR_UINT64_DATA;
}

static bool slim_tensor(struct slimmer *slimmer, struct span tensor)
{
	struct wire_field field, data = { 0 };
	size_t pieces = 0;

	for (struct span rest = tensor; span_size(rest);) {
		if (!wire_next(slimmer->wire, &rest, &field, slimmer->err))
			return false;
		if (holds_numbers(field.number) && span_size(field.payload)) {
			data = field;
			pieces++;
		}
	}
	/* Data in several pieces is legal, but no exporter writes it so. */
	if (pieces != 1 || !is_delimited(&data) || span_size(data.payload) <= SMALL_MESSAGE)
		return copy_span(slimmer, tensor);
	if (!copy_span(slimmer, (struct span){ tensor.from, data.whole.from }) ||
	    !copy_span(slimmer, (struct span){ data.whole.to, tensor.to }))
		return false;
	uint64_t place[] = { data.number, data.payload.from, span_size(data.payload) };

	for (size_t i = 0; i < G_N_ELEMENTS(place); i++) {
		wire_put_tag(slimmer->slim, TENSOR_LEFT_IN_FILE, PROTOBUF_C_WIRE_TYPE_VARINT);
		wire_put_varint(slimmer->slim, place[i]);
	}
	return true;
}

static void note_node(struct node_fields *nodes, struct span node)
{
	GArray *runs = nodes->runs;
	struct span *last = runs->len ? &g_array_index(runs, struct span, runs->len - 1) : NULL;

	nodes->count++;
	if (last && last->to == node.from)
		last->to = node.to;
	else
		g_array_append_val(runs, node);
}

static bool slim_message(struct slimmer *slimmer, struct span message,
			 const ProtobufCMessageDescriptor *descriptor, int depth);

/* The length is not known beforehand, so it gets a varint padded to a fixed width. */
static bool slim_nested(struct slimmer *slimmer, const struct wire_field *field,
			const ProtobufCMessageDescriptor *descriptor, int depth)
{
	GByteArray *slim = slimmer->slim;

	wire_put_tag(slim, field->number, field->type);
	guint start = slim->len + PADDED_LENGTH;

	g_byte_array_set_size(slim, start);
	if (!slim_message(slimmer, field->payload, descriptor, depth))
		return false;
	for (guint i = 0; i < PADDED_LENGTH; i++)
		slim->data[start - PADDED_LENGTH + i] = ((slim->len - start) >> (7 * i) & 0x7f) |
							(i + 1 < PADDED_LENGTH ? 0x80 : 0);
	return true;
}

static bool slim_field(struct slimmer *slimmer, const struct wire_field *field,
		       const ProtobufCMessageDescriptor *within, int depth)
{
	bool is_main_graph = within == &onnx__model__descriptor && field->number == MODEL_GRAPH;

	if (slimmer->nodes && depth == 1 && within == &onnx__graph__descriptor &&
	    field->number == GRAPH_NODES && is_delimited(field)) {
		note_node(slimmer->nodes, field->whole);
		return true;
	}
	const ProtobufCFieldDescriptor *known =
		protobuf_c_message_descriptor_get_field(within, field->number);

	if (known && known->type == PROTOBUF_C_TYPE_MESSAGE && is_delimited(field) &&
	    (is_main_graph || span_size(field->payload) > SMALL_MESSAGE))
		return slim_nested(slimmer, field, known->descriptor, depth + 1);
	return copy_span(slimmer, field->whole);
}

static bool slim_message(struct slimmer *slimmer, struct span message,
			 const ProtobufCMessageDescriptor *descriptor, int depth)
{
	struct wire_field field;

	if (depth > MAX_MESSAGE_DEPTH)
		return fail(slimmer->err, "the model nests deeper than the limit of %d",
			    MAX_NESTING);
	if (descriptor == &onnx__tensor__descriptor)
		return slim_tensor(slimmer, message);
	while (span_size(message))
		if (!keep_going(slimmer->err) ||
		    !wire_next(slimmer->wire, &message, &field, slimmer->err) ||
		    !slim_field(slimmer, &field, descriptor, depth))
			return false;
	return true;
}

static void *unpack_bytes(const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes,
			  size_t size, struct arena *arena, GError **err)
{
	ProtobufCAllocator allocator = wire_allocator(arena);
	void *message = protobuf_c_message_unpack(descriptor, &allocator, size, bytes);

	if (!message)
		error_set(err, "the file is damaged: it holds an ONNX %s that cannot be decoded",
			  descriptor == &onnx__node__descriptor ? "node" : "model");
	return message;
}

static void *unpack_slimmed(struct slimmer slimmer, struct span span,
			    const ProtobufCMessageDescriptor *descriptor, struct arena *arena)
{
	g_autoptr(GByteArray) slim = g_byte_array_sized_new(SMALL_MESSAGE);

	slimmer.slim = slim;
	if (!slim_message(&slimmer, span, descriptor, 0))
		return NULL;
	return unpack_bytes(descriptor, slim->data, slim->len, arena, slimmer.err);
}

/* Many other files pass for protobuf for a while, so look at the top level before copying any. */
static bool check_outline(struct wire *wire, GError **err)
{
	struct span rest = { 0, data_file_size(wire->file) };
	g_autoptr(GError) broken = NULL;
	bool has_version = false, has_graph = false;
	struct wire_field field = { 0 };

	while (span_size(rest) && !broken) {
		bool first = !rest.from;

		wire_next(wire, &rest, &field, &broken);
		if (field.number == MODEL_IR_VERSION && is_delimited(&field) && first)
			return fail(err, "this is not an ONNX model, but may be a TensorFlow or "
					 "Paddle graph");
		has_version |= first && field.number == MODEL_IR_VERSION &&
			       field.type == PROTOBUF_C_WIRE_TYPE_VARINT;
		has_graph |= field.number == MODEL_GRAPH && is_delimited(&field) && !broken;
	}
	if (broken && (has_version || has_graph))
		return fail(err, "%s", broken->message);
	if (!has_graph && has_version)
		return fail(err,
			    "there is no graph in it; it may be truncated, or a single tensor");
	return has_graph || fail(err, "this is not an ONNX model");
}

Onnx__Model *unpack_model(struct wire *wire, struct arena *arena, struct node_fields *nodes,
			  GError **err)
{
	if (!check_outline(wire, err))
		return NULL;
	return unpack_slimmed((struct slimmer){ wire, NULL, nodes, err },
			      (struct span){ 0, data_file_size(wire->file) },
			      &onnx__model__descriptor, arena);
}

Onnx__Node *unpack_node(struct wire *wire, struct span span, struct arena *arena, GError **err)
{
	if (span_size(span) > SMALL_MESSAGE)
		return unpack_slimmed((struct slimmer){ .wire = wire, .err = err }, span,
				      &onnx__node__descriptor, arena);
	const uint8_t *bytes = wire_bytes(wire, span, err);

	return bytes ? unpack_bytes(&onnx__node__descriptor, bytes, span_size(span), arena, err)
		     : NULL;
}

Onnx__Tensor *unpack_tensor(struct wire *wire, struct arena *arena, GError **err)
{
	return unpack_slimmed((struct slimmer){ .wire = wire, .err = err },
			      (struct span){ 0, data_file_size(wire->file) },
			      &onnx__tensor__descriptor, arena);
}
