/*
 * Completes a kernel's model with what only the worker has: the types of the inputs, and the bytes
 * of the weights. Protobuf merges messages that follow each other, so these are just appended.
 */
#include "ir/engines/worker/ort_api.h"
#include "ir/formats/onnx/codes.h"
#include "ir/graph/literals.h"

enum {
	LENGTH_PREFIXED = 2,
	/* A length is padded to this many bytes, so that it can be filled in afterwards. */
	LENGTH_BYTES = 5,
	TYPE_OF_TENSOR = 1,
	TYPE_OF_SEQUENCE = 4,
	ELEMENT_TYPE = 1,
	TENSOR_SHAPE = 2,
	SHAPE_DIM = 1,
	DIM_SIZE = 1,
};

static void put_number(GString *model, uint32_t field, uint64_t number)
{
	g_string_append_c(model, (char)(field << 3));
	for (; number >= 0x80; number >>= 7)
		g_string_append_c(model, (char)(number | 0x80));
	g_string_append_c(model, (char)number);
}

static size_t open_field(GString *model, uint32_t field)
{
	g_string_append_c(model, (char)(field << 3 | LENGTH_PREFIXED));
	return g_string_set_size(model, model->len + LENGTH_BYTES)->len;
}

static void close_field(GString *model, size_t start)
{
	for (size_t i = 0; i < LENGTH_BYTES; i++)
		model->str[start - LENGTH_BYTES + i] =
			(char)(((model->len - start) >> 7 * i & 0x7f) | (i + 1 < LENGTH_BYTES)
										<< 7);
}

static void put_name(GString *model, uint32_t field, const struct literal *name)
{
	size_t start = open_field(model, field);

	close_field(g_string_append(model, name->text.data), start);
}

static void put_shape(GString *model, const struct engine_outline *outline)
{
	size_t shape = open_field(model, TENSOR_SHAPE);

	for (int i = 0; i < outline->rank; i++) {
		size_t dim = open_field(model, SHAPE_DIM);

		put_number(model, DIM_SIZE, outline->dims[i]);
		close_field(model, dim);
	}
	close_field(model, shape);
}

static bool put_type(GString *model, uint32_t field, struct engine_object *object, bool with_shape)
{
	struct engine_outline outline;

	if (!ort_outline(object, &outline))
		return false;
	bool is_tensor = outline.kind == LITERAL_TENSOR, done = true;

	if (!is_tensor && (outline.kind != LITERAL_LIST || !outline.count))
		return ort_fail("the type of an input that is no tensor cannot be told");
	size_t type = open_field(model, field),
	       kind = open_field(model, is_tensor ? TYPE_OF_TENSOR : TYPE_OF_SEQUENCE);

	if (is_tensor) {
		put_number(model, ELEMENT_TYPE, outline.dtype);
		if (with_shape)
			put_shape(model, &outline);
	} else {
		struct engine_object *first = ort_item(object, 0);

		done = first && put_type(model, ELEMENT_TYPE, first, false);
		g_clear_pointer(&first, ort_release);
	}
	close_field(model, kind);
	close_field(model, type);
	return done;
}

static bool put_weight(GString *model, const struct literal *name, const struct tensor *tensor)
{
	size_t weight = open_field(model, GRAPH_INITIALIZERS);

	for (int i = 0; i < tensor->rank; i++)
		put_number(model, TENSOR_DIMS, tensor->dims[i]);
	put_number(model, TENSOR_DTYPE, tensor->dtype);
	put_name(model, TENSOR_NAME, name);
	size_t data = open_field(model, TENSOR_RAW_DATA);

	g_string_set_size(model, data + tensor->length);
	const char *error = ort_host->read_tensor(tensor, model->str + data);

	close_field(model, data);
	close_field(model, weight);
	return !error || ort_fail("%s", error);
}

GBytes *ort_complete_model(const struct literal *code, struct engine_object *const *inputs,
			   bool with_shapes)
{
	const struct literal *names = literal_field(code, "inputs"),
			     *typed = literal_field(code, "typed"),
			     *weights = literal_field(code, "weights");
	struct blob begun = literal_field(code, "model")->text;
	g_autoptr(GString) model = g_string_new_len(begun.data, (gssize)begun.size);
	size_t graph = open_field(model, MODEL_GRAPH);

	for (uint32_t i = 0; i < names->count; i++) {
		if (typed->items[i].integer)
			continue;
		size_t input = open_field(model, GRAPH_INPUTS);

		put_name(model, VALUE_INFO_NAME, &names->items[i]);
		if (!put_type(model, VALUE_INFO_TYPE, inputs[i], with_shapes))
			return NULL;
		close_field(model, input);
	}
	for (uint32_t i = 0; i < weights->count; i += 2)
		if (!put_weight(model, &weights->items[i], weights->items[i + 1].tensor))
			return NULL;
	close_field(model, graph);
	return g_string_free_to_bytes(g_steal_pointer(&model));
}
