/*
 * An engine node is written as the call of a function of its own. A function can read no outer
 * value and holds no initializer, so weights become further arguments.
 */
#include "ir/formats/onnx/writer.h"
#include "ir/graph/group.h"

enum {
	FIRST_IR_WITH_FUNCTION_VALUE_INFOS = 10
};

static char *function_name(const struct node *engine)
{
	return g_strconcat(engine->type->name, "_", engine_key(engine), NULL);
}

static bool has_input_named(const struct block *body, const char *name)
{
	for (uint32_t i = 0; i < body->n_inputs; i++)
		if (!strcmp(body->inputs[i]->name, name))
			return true;
	return false;
}

/* After a pass, the body may read a value both directly and through its twin. */
static void write_captures(struct message *message, uint32_t field, const struct node *engine)
{
	g_autoptr(GPtrArray) captures = engine_captures(engine);

	for (guint i = 0; i < captures->len; i++) {
		const struct value *value = captures->pdata[i];

		if (value->kind == VALUE_PARAM ||
		    !has_input_named(engine_body(engine), value->name))
			put_text(message, field, value->name);
	}
}

static void write_results(struct message *message, uint32_t field, const struct node *engine)
{
	g_autoptr(GPtrArray) results = engine_results(engine);

	write_names(message, field, (struct value **)results->pdata, results->len);
}

void write_engine_call(struct message *outer, uint32_t field, const struct node *engine)
{
	struct message message = message_open(outer, field, NULL);
	g_autofree char *name = function_name(engine);

	write_names(&message, NODE_INPUTS, engine->in, engine->n_in);
	write_captures(&message, NODE_INPUTS, engine);
	if (engine->n_out)
		write_names(&message, NODE_OUTPUTS, engine->out, engine->n_out);
	else
		write_results(&message, NODE_OUTPUTS, engine);
	put_text(&message, NODE_NAME, engine->name);
	put_text(&message, NODE_OP_TYPE, name);
	put_text(&message, NODE_DOMAIN, DOMAIN_NNDB);
	message_close(&message);
}

static void write_as_constant(struct writer *writer, struct message *function, struct value *param)
{
	static const struct op_type constant = { DOMAIN_ONNX, "Constant", "", OP_CONSTANT };
	struct attr attr = { param->tensor->storage == STORED_SPARSE ? "sparse_value" : "value",
			     ATTR_TENSOR, .count = 1, .tensors = &param->tensor };

	write_node(writer, function, FUNCTION_NODES,
		   &(struct node){ .op = OP_CONSTANT,
				   .n_out = 1,
				   .n_attrs = 1,
				   .out = &param,
				   .attrs = &attr,
				   .type = &constant,
				   .name = "" });
}

void write_engine_function(struct writer *writer, struct message *model, const struct node *engine)
{
	const struct graph *graph = writer->graph;
	const struct block *body = engine_body(engine);
	struct message message = message_open(model, MODEL_FUNCTIONS, NULL);
	g_autofree char *name = function_name(engine);

	put_text(&message, FUNCTION_NAME, name);
	write_names(&message, FUNCTION_INPUTS, body->inputs, body->n_inputs);
	write_captures(&message, FUNCTION_INPUTS, engine);
	write_results(&message, FUNCTION_OUTPUTS, engine);
	for (uint32_t i = 0; i < body->n_params; i++)
		if (body->params[i]->kind == VALUE_PARAM)
			write_as_constant(writer, &message, body->params[i]);
	for_each_node (node, body)
		write_node(writer, &message, FUNCTION_NODES, node);
	write_opsets(&message, FUNCTION_OPSETS, graph->opsets, graph->n_opsets);
	put_text(&message, FUNCTION_DOMAIN, DOMAIN_NNDB);
	if (graph->format_version >= FIRST_IR_WITH_FUNCTION_VALUE_INFOS)
		write_value_infos(writer, &message, FUNCTION_VALUE_INFOS, body);
	message_close(&message);
}
