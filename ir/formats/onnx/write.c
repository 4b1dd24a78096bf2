/* The structure of an ONNX model: its blocks, functions, nodes and attributes. */
#include "ir/formats/onnx/writer.h"
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/journal.h"

/* Protobuf's readers refuse a longer message. */
#define MAX_MODEL_SIZE ((uint64_t)INT32_MAX - 16)

enum {
	FIRST_IR_WITH_FUNCTIONS = 8
};

void write_doc(struct message *message, uint32_t field, const struct notes *notes)
{
	if (notes && notes->doc.data)
		put_bytes(message, field, notes->doc.data, notes->doc.size);
}

void write_property(struct message *message, uint32_t field, const struct property *property)
{
	struct message entry = message_open(message, field, property->notes);

	put_text(&entry, PROPERTY_KEY, property->key);
	put_bytes(&entry, PROPERTY_VALUE, property->value,
		  MAX(property->value_size, strlen(property->value)));
	message_close(&entry);
}

void write_properties(struct message *message, uint32_t field, const struct notes *notes)
{
	for (size_t i = 0; notes && i < notes->n_properties; i++)
		write_property(message, field, &notes->properties[i]);
}

const struct notes *notes_in_words(const struct notes *notes, struct notes *copy)
{
	if (!notes)
		return NULL;
	*copy = (struct notes){ notes->doc, notes->properties, notes->n_properties };
	return copy;
}

static void put_unless_empty(struct message *message, uint32_t field, const char *text)
{
	if (*text)
		put_text(message, field, text);
}

void write_names(struct message *message, uint32_t field, struct value *const *values,
		 uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		put_text(message, field, values[i] ? values[i]->name : "");
}

static enum onnx_attr_kind kind_of_new_attr(const struct attr *attr)
{
	switch (attr->kind) {
	case ATTR_INT:
		return attr->is_list ? ONNX_ATTR_INTS : ONNX_ATTR_INT;
	case ATTR_FLOAT:
		return attr->is_list ? ONNX_ATTR_FLOATS : ONNX_ATTR_FLOAT;
	case ATTR_STRING:
		return attr->is_list ? ONNX_ATTR_STRINGS : ONNX_ATTR_STRING;
	case ATTR_TENSOR:
		if (attr->count && attr->tensors[0]->storage == STORED_SPARSE)
			return attr->is_list ? ONNX_ATTR_SPARSE_TENSORS : ONNX_ATTR_SPARSE_TENSOR;
		return attr->is_list ? ONNX_ATTR_TENSORS : ONNX_ATTR_TENSOR;
	case ATTR_BLOCK:
		return attr->is_list ? ONNX_ATTR_GRAPHS : ONNX_ATTR_GRAPH;
	case ATTR_TYPE:
		return attr->is_list ? ONNX_ATTR_TYPES : ONNX_ATTR_TYPE;
	default:
		return ONNX_ATTR_UNDEFINED;
	}
}

static void write_block(struct writer *writer, struct message *outer, uint32_t field,
			const struct block *block);

static void write_items(struct writer *writer, struct message *message, uint32_t field,
			const struct attr *attr, bool is_weight)
{
	for (uint32_t i = 0; i < attr->count; i++) {
		switch (attr->kind) {
		case ATTR_INT:
			put_int(message, field, attr->ints[i]);
			break;
		case ATTR_FLOAT:
			put_float(message, field, attr->floats[i]);
			break;
		case ATTR_STRING:
			put_bytes(message, field, attr->strings[i].data, attr->strings[i].size);
			break;
		case ATTR_TENSOR:
			write_tensor(writer, message, field, attr->tensors[i],
				     attr->tensors[i]->name, is_weight);
			break;
		case ATTR_BLOCK:
			write_block(writer, message, field, attr->blocks[i]);
			break;
		case ATTR_TYPE:
			write_type(writer, message, field, attr->types[i], NULL, RETYPE_NOTHING);
			break;
		case ATTR_LITERAL:
		case ATTR_NONE:
			break;
		}
	}
}

static void write_attr(struct writer *writer, struct message *outer, uint32_t field,
		       const struct attr *attr, bool is_weight)
{
	bool is_new = !attr->source_kind && attr->kind != ATTR_NONE;
	int kind = is_new ? (int)kind_of_new_attr(attr) : attr->source_kind;
	uint32_t items = attr_items_field(kind);
	struct notes words;
	struct message message = message_open(
		outer, field, is_new ? notes_in_words(attr->notes, &words) : attr->notes);

	put_text(&message, ATTRIBUTE_NAME, attr->name);
	if (items < ATTRIBUTE_DOC)
		write_items(writer, &message, items, attr, is_weight);
	write_doc(&message, ATTRIBUTE_DOC, attr->notes);
	if (items > ATTRIBUTE_DOC && items < ATTRIBUTE_KIND)
		write_items(writer, &message, items, attr, is_weight);
	if (!message_omits(&message, ATTRIBUTE_KIND))
		put_int(&message, ATTRIBUTE_KIND, kind);
	put_text(&message, ATTRIBUTE_REFERENCE, attr->reference);
	if (items > ATTRIBUTE_REFERENCE)
		write_items(writer, &message, items, attr, is_weight);
	message_close(&message);
}

void write_node(struct writer *writer, struct message *outer, uint32_t field,
		const struct node *node)
{
	struct message message = message_open(outer, field, node->notes);

	write_names(&message, NODE_INPUTS, node->in, node->n_in);
	write_names(&message, NODE_OUTPUTS, node->out, node->n_out);
	put_unless_empty(&message, NODE_NAME, node->name);
	put_text(&message, NODE_OP_TYPE, node->type->name);
	for (uint32_t i = 0; i < node->n_attrs; i++)
		write_attr(writer, &message, NODE_ATTRS, &node->attrs[i], node->op == OP_CONSTANT);
	write_doc(&message, NODE_DOC, node->notes);
	put_unless_empty(&message, NODE_DOMAIN, node->type->domain);
	put_unless_empty(&message, NODE_OVERLOAD, node->type->overload);
	write_properties(&message, NODE_PROPERTIES, node->notes);
	message_close(&message);
}

static void write_nodes(struct writer *writer, struct message *outer, uint32_t field,
			const struct block *block)
{
	for (const struct node *node = block->first; node && !encoder_stopped(&writer->encoder);
	     node = node->next) {
		if (node_is_engine(node))
			write_engine_call(outer, field, node);
		else
			write_node(writer, outer, field, node);
	}
}

static void write_params(struct writer *writer, struct message *graph, const struct block *block,
			 bool sparse)
{
	for (uint32_t i = 0; i < block->n_params; i++) {
		const struct value *param = block->params[i];

		if (param->kind == VALUE_PARAM &&
		    (param->tensor->storage == STORED_SPARSE) == sparse)
			write_tensor(writer, graph,
				     sparse ? GRAPH_SPARSE_INITIALIZERS : GRAPH_INITIALIZERS,
				     param->tensor,
				     *param->name || param->tensor->name ? param->name : NULL,
				     !block->function);
	}
}

static void write_block(struct writer *writer, struct message *outer, uint32_t field,
			const struct block *block)
{
	struct message graph = message_open(outer, field, block->notes);

	write_nodes(writer, &graph, GRAPH_NODES, block);
	put_text(&graph, GRAPH_NAME, block->name);
	write_params(writer, &graph, block, false);
	write_doc(&graph, GRAPH_DOC, block->notes);
	write_inputs(writer, &graph, block);
	write_outputs(writer, &graph, block);
	write_value_infos(writer, &graph, GRAPH_VALUE_INFOS, block);
	write_params(writer, &graph, block, true);
	write_properties(&graph, GRAPH_PROPERTIES, block->notes);
	message_close(&graph);
}

void write_opsets(struct message *outer, uint32_t field, const struct opset *opsets, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct message message = message_open(outer, field, opsets[i].notes);

		put_text(&message, OPSET_DOMAIN, opsets[i].domain);
		put_int(&message, OPSET_VERSION, opsets[i].version);
		message_close(&message);
	}
}

static bool has_default(const struct attr *attr)
{
	return attr->kind != ATTR_NONE || attr->source_kind || attr->notes;
}

void write_function(struct writer *writer, struct message *model, const struct function *function)
{
	const struct block *body = function->body;
	struct message message = message_open(model, MODEL_FUNCTIONS, body->notes);

	put_text(&message, FUNCTION_NAME, function->name);
	write_names(&message, FUNCTION_INPUTS, body->inputs, body->n_inputs);
	write_names(&message, FUNCTION_OUTPUTS, body->ret.in, body->ret.n_in);
	for (uint32_t i = 0; i < function->n_attrs; i++)
		if (!has_default(&function->attrs[i]))
			put_text(&message, FUNCTION_REQUIRED_ATTRS, function->attrs[i].name);
	write_nodes(writer, &message, FUNCTION_NODES, body);
	write_doc(&message, FUNCTION_DOC, body->notes);
	write_opsets(&message, FUNCTION_OPSETS, function->opsets, function->n_opsets);
	put_text(&message, FUNCTION_DOMAIN, function->domain);
	for (uint32_t i = 0; i < function->n_attrs; i++)
		if (has_default(&function->attrs[i]))
			write_attr(writer, &message, FUNCTION_DEFAULT_ATTRS, &function->attrs[i],
				   false);
	write_value_infos(writer, &message, FUNCTION_VALUE_INFOS, body);
	put_unless_empty(&message, FUNCTION_OVERLOAD, function->overload);
	write_properties(&message, FUNCTION_PROPERTIES, body->notes);
	message_close(&message);
}

static bool opset_is_implied(const struct graph *graph)
{
	return graph->format_version < 3 && graph->n_opsets == 1 &&
	       graph_opset(graph, DOMAIN_ONNX) == 1;
}

/* Measures it if there is no draft. */
static void write_model(struct writer *writer, struct draft *draft)
{
	const struct graph *graph = writer->graph;
	bool has_engines = graph_has_engines(graph);

	writer->encoder = (struct encoder){ draft, writer->encoder.lengths };
	struct message model = message_outermost(&writer->encoder, graph->notes);

	put_int(&model, MODEL_IR_VERSION, writer->ir_version);
	put_text(&model, MODEL_PRODUCER, graph->producer);
	put_text(&model, MODEL_PRODUCER_VERSION, graph->producer_version);
	write_doc(&model, MODEL_DOC, graph->notes);
	write_block(writer, &model, MODEL_GRAPH, graph->main);
	if (has_engines || !message_omits(&model, MODEL_OPSETS) || !opset_is_implied(graph))
		write_opsets(&model, MODEL_OPSETS, graph->opsets, graph->n_opsets);
	if (has_engines && !graph_opset(graph, DOMAIN_NNDB))
		write_opsets(&model, MODEL_OPSETS, &(struct opset){ DOMAIN_NNDB, 1 }, 1);
	write_properties(&model, MODEL_PROPERTIES, graph->notes);
	for (guint i = 0; i < graph->functions->len; i++) {
		const struct function *function = graph->functions->pdata[i];

		if (!function->removed)
			write_function(writer, &model, function);
	}
	for (const struct node *node = graph->main->first; node && has_engines; node = node->next)
		if (node_is_engine(node))
			write_engine_function(writer, &model, node);
	message_close(&model);
}

static bool check_size(const struct writer *writer, GError **err)
{
	if (!keep_going(err))
		return false;
	if (writer->encoder.size <= MAX_MODEL_SIZE)
		return true;
	return fail(err, "an ONNX file cannot exceed 2 GB, and this one would %s",
		    writer->options.weights == WEIGHTS_INLINE ? "with its weights inline"
							      : "even without its weights");
}

static void add_remarks(const struct writer *writer, GPtrArray *remarks)
{
	const struct tensor *kept = writer->first_kept;

	if (kept && kept->file && kept->file->unavailable)
		g_ptr_array_add(remarks,
				g_strdup_printf("the weights in %s are missing, so the references "
						"to them are saved as they were",
						kept->file->path));
	else if (kept)
		g_ptr_array_add(
			remarks,
			g_strdup_printf(
				"the reference to the weight %s is saved as it was, since %s",
				kept->name ? kept->name : "of a constant", kept->defect));
	if (writer->shapeless)
		g_ptr_array_add(remarks, g_strdup_printf("the output %s has no known type or rank, "
							 "which ONNX's checker asks for",
							 writer->shapeless->name));
}

struct writer *writer_new(const struct graph *graph, struct shapes *shapes,
			  struct save_options options)
{
	struct writer *writer = g_new(struct writer, 1);

	*writer = (struct writer){ graph, shapes, options, .location = "" };
	writer->encoder.lengths = g_array_new(false, false, sizeof(uint32_t));
	writer->is_edited = journal_position(graph) > 0;
	writer->ir_version = graph->format_version;
	if (writer->ir_version < FIRST_IR_WITH_FUNCTIONS && graph_has_engines(graph))
		writer->ir_version = FIRST_IR_WITH_FUNCTIONS;
	declarations_init(writer);
	types_init(writer);
	weights_init(writer);
	return writer;
}

struct writer *onnx_writer_new(const struct graph *graph, struct shapes *shapes,
			       struct save_options options, GPtrArray *remarks, GError **err)
{
	g_autoptr(Writer) writer = writer_new(graph, shapes, options);

	write_model(writer, NULL);
	if (writer->encoder.size > MAX_MODEL_SIZE && options.weights == WEIGHTS_AS_LOADED) {
		writer->options.weights = WEIGHTS_EXTERNAL;
		weights_clear(writer);
		weights_init(writer);
		write_model(writer, NULL);
	}
	if (!check_size(writer, err))
		return NULL;
	add_remarks(writer, remarks);
	return g_steal_pointer(&writer);
}

void onnx_writer_free(struct writer *writer)
{
	weights_clear(writer);
	types_clear(writer);
	declarations_clear(writer);
	g_array_unref(writer->encoder.lengths);
	g_free(writer);
}

bool onnx_write_model(struct writer *writer, const char *location, struct draft *draft,
		      GError **err)
{
	if (location) {
		writer->location = location;
		write_model(writer, NULL);
	}
	if (!check_size(writer, err))
		return false;
	write_model(writer, draft);
	return keep_going(err);
}
