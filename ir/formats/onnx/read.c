/*
 * The structure of an ONNX model: its blocks, functions and nodes, and what their names refer to.
 */
#include "ir/formats/node_size.h"
#include "ir/formats/onnx/node_stream.h"
#include "ir/formats/onnx/onnx.h"
#include "ir/formats/onnx/reader.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

static struct names names_open(struct reader *reader, struct block *block, struct names *outer,
			       size_t expected)
{
	return (struct names){ block, name_table_new(reader->graph, expected), outer,
			       outer ? outer->depth + 1 : 0 };
}

static void names_close(const struct reader *reader, struct names *names)
{
	if (names->out_of_order && !reader->error)
		block_sort(names->block);
	name_table_free(names->values);
}

static struct value *add_name(struct reader *reader, struct names *names, const char *name,
			      uint32_t hash)
{
	struct value *value = graph_new_value(reader->graph, name);

	value->kind = VALUE_UNDEFINED;
	value->block = names->block;
	name_table_put(names->values, value, hash);
	return value;
}

static struct value *find_own_name(const struct names *names, const char *name)
{
	return name_table_find(names->values, name, name_hash(name));
}

static struct value *find_name(const struct names *names, const char *name)
{
	struct value *value = NULL;

	for (; names && !value; names = names->outer)
		value = find_own_name(names, name);
	return value;
}

/* A name that is not known yet may be defined further on, or else it dangles. */
static struct value *resolve(struct reader *reader, struct names *names, const char *name)
{
	struct value *value = find_name(names, name);

	while (names->outer)
		names = names->outer;
	return value ? value : add_name(reader, names, name, name_hash(name));
}

static struct value *define_hashed(struct reader *reader, struct names *names, const char *name,
				   uint32_t hash, enum value_kind kind)
{
	struct value *earlier = name_table_find(names->values, name, hash), *value = earlier;

	if (earlier && earlier->kind == VALUE_UNDEFINED) {
		names->out_of_order |= earlier->uses != NULL;
	} else {
		value = add_name(reader, names, name, hash);
		value->redefines = earlier;
	}
	value->kind = kind;
	return value;
}

static struct value *define(struct reader *reader, struct names *names, const char *name,
			    enum value_kind kind)
{
	return define_hashed(reader, names, name, name_hash(name), kind);
}

static int imported_version(const struct reader *reader, const struct block *block,
			    const char *domain)
{
	const struct function *function = block->function;
	int own = function ? opset_version(function->opsets, function->n_opsets, domain) : 0;

	return own ? own : graph_opset(reader->graph, domain);
}

static void read_attrs(struct reader *reader, const Onnx__Node *proto, struct node *node,
		       struct names *names)
{
	struct attr *attrs = arena_new(reader->arena, struct attr, proto->n_attrs);

	for (size_t i = 0; i < proto->n_attrs; i++) {
		attrs[i] = read_attr(reader, proto->attrs[i], node, names);
		node->has_blocks |= attrs[i].kind == ATTR_BLOCK && attrs[i].count;
	}
	node->attrs = attrs;
	node->n_attrs = proto->n_attrs;
	check_node_size(node, &reader->error);
}

static const struct notes *read_node_notes(struct reader *reader, const Onnx__Node *proto)
{
	uint32_t omitted = omitted_unless(proto->op_type, NODE_OP_TYPE);

	if (!if_blank(proto->name) && !if_blank(proto->domain) && !if_blank(proto->overload))
		return READ_NOTES(reader, proto, omitted);
	Onnx__Node blanks = ONNX__NODE__INIT;

	blanks.name = if_blank(proto->name);
	blanks.domain = if_blank(proto->domain);
	blanks.overload = if_blank(proto->overload);
	return READ_NOTES(reader, proto, omitted, &blanks.base);
}

static void read_node(struct reader *reader, const Onnx__Node *proto, struct names *names)
{
	uint32_t first_hash = proto->n_outputs ? name_hash(proto->outputs[0]) : 0;

	name_table_prefetch(names->values, first_hash);
	const char *domain = or_empty(proto->domain);
	const struct op_type *type = graph_op_type(reader->graph, domain, or_empty(proto->op_type),
						   or_empty(proto->overload),
						   imported_version(reader, names->block, domain));
	struct node *node = graph_new_node(reader->graph, type, or_empty(proto->name),
					   proto->n_inputs, proto->n_outputs);

	block_link_node(names->block, node, NULL);
	reader->graph->n_live_nodes += !names->block->function;
	for (uint32_t i = 0; i < node->n_in; i++) {
		node->in[i] = *proto->inputs[i] ? resolve(reader, names, proto->inputs[i]) : NULL;
		node_link_input(node, i);
	}
	node->notes = read_node_notes(reader, proto);
	node->scope = read_scope(reader, node);
	if (!node->scope && names->block->owner)
		node->scope = names->block->owner->scope;
	read_attrs(reader, proto, node, names);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!*proto->outputs[i])
			continue;
		node->out[i] =
			define_hashed(reader, names, proto->outputs[i],
				      i ? name_hash(proto->outputs[i]) : first_hash, VALUE_RESULT);
		node->out[i]->producer = node;
	}
}

/* Results are announced first, so that a use out of order does not escape to an outer block. */
static void read_nested_nodes(struct reader *reader, Onnx__Node **protos, size_t count,
			      struct names *names)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < protos[i]->n_outputs; k++) {
			const char *name = protos[i]->outputs[k];
			const struct value *visible = find_name(names, name);

			if (*name && (!visible || (visible->kind == VALUE_UNDEFINED &&
						   visible->block != names->block)))
				add_name(reader, names, name, name_hash(name));
		}
	}
	for (size_t i = 0; i < count; i++)
		read_node(reader, protos[i], names);
}

static struct value *read_param(struct reader *reader, const struct tensor *tensor,
				struct names *names)
{
	struct value *value = find_own_name(names, or_empty(tensor->name));

	if (!value || value->kind != VALUE_INPUT)
		value = define(reader, names, or_empty(tensor->name), VALUE_PARAM);
	value->kind = VALUE_PARAM;
	value->tensor = tensor;
	value->listed = true;
	return value;
}

static void read_inputs_and_params(struct reader *reader, const Onnx__Graph *proto,
				   struct names *names)
{
	struct block *block = names->block;
	struct value **params = arena_new(reader->arena, struct value *,
					  proto->n_initializers + proto->n_sparse_initializers);

	block->name = arena_strdup(reader->arena, or_empty(proto->name));
	block->notes = READ_NOTES(reader, proto, omitted_unless(proto->name, GRAPH_NAME));
	block->n_inputs = proto->n_inputs;
	block->inputs = arena_new(reader->arena, struct value *, proto->n_inputs);
	for (size_t i = 0; i < proto->n_inputs; i++) {
		block->inputs[i] =
			define(reader, names, or_empty(proto->inputs[i]->name), VALUE_INPUT);
		block->inputs[i]->declared = read_declaration(reader, proto->inputs[i]);
	}
	for (size_t i = 0; i < proto->n_initializers; i++)
		params[block->n_params++] =
			read_param(reader, read_tensor(reader, proto->initializers[i]), names);
	for (size_t i = 0; i < proto->n_sparse_initializers; i++)
		params[block->n_params++] = read_param(
			reader, read_sparse_tensor(reader, proto->sparse_initializers[i]), names);
	block->params = params;
}

static void read_value_infos(struct reader *reader, Onnx__ValueInfo **protos, size_t count,
			     struct names *names)
{
	g_autoptr(GArray) spare = g_array_new(false, false, sizeof(struct spare_declaration));

	for (size_t i = 0; i < count; i++) {
		const char *name = or_empty(protos[i]->name);
		struct value *value = find_own_name(names, name);
		struct declaration *declared = read_declaration(reader, protos[i]);
		struct spare_declaration entry = { NULL, value, declared };

		declared->place = i + 1;
		if (value && !value->declared) {
			value->declared = entry.declared;
		} else {
			entry.name = arena_strdup(reader->arena, name);
			g_array_append_val(spare, entry);
		}
	}
	names->block->n_spare = spare->len;
	names->block->spare = arena_copy(reader->arena, spare->data,
					 spare->len * sizeof(struct spare_declaration));
}

static const struct declaration **allocate_results(struct reader *reader, struct block *block,
						   size_t count)
{
	const struct declaration **declared =
		arena_new(reader->arena, const struct declaration *, count);

	node_allocate_inputs(reader->graph, &block->ret, count);
	block->result_declared = declared;
	return declared;
}

static void link_result(struct reader *reader, struct names *names, size_t index, const char *name)
{
	names->block->ret.in[index] = resolve(reader, names, or_empty(name));
	node_link_input(&names->block->ret, index);
}

static void read_results(struct reader *reader, const Onnx__Graph *proto, struct names *names)
{
	const struct declaration **declared =
		allocate_results(reader, names->block, proto->n_outputs);

	for (size_t i = 0; i < proto->n_outputs; i++) {
		link_result(reader, names, i, proto->outputs[i]->name);
		declared[i] = read_declaration(reader, proto->outputs[i]);
	}
	read_value_infos(reader, proto->value_infos, proto->n_value_infos, names);
}

struct block *read_block(struct reader *reader, const Onnx__Graph *proto, struct node *owner,
			 struct names *outer)
{
	struct block *block = graph_new_block(reader->graph, owner, outer->block->function);

	if (outer->depth >= MAX_NESTING) {
		reader_refuse(reader, "blocks nest deeper than the limit of %d", MAX_NESTING);
		return block;
	}
	struct names names = names_open(reader, block, outer, proto->n_nodes);

	read_inputs_and_params(reader, proto, &names);
	read_nested_nodes(reader, proto->nodes, proto->n_nodes, &names);
	read_results(reader, proto, &names);
	names_close(reader, &names);
	return block;
}

static const struct opset *read_opsets(struct reader *reader, Onnx__Opset **protos, size_t count)
{
	struct opset *opsets = arena_new(reader->arena, struct opset, count);

	for (size_t i = 0; i < count; i++) {
		const Onnx__Opset *proto = protos[i];
		struct oddities oddities = { omitted_unless(proto->domain, OPSET_DOMAIN) |
					     omitted_unless(proto->has_version, OPSET_VERSION) };

		opsets[i].domain = arena_strdup(reader->arena, or_empty(proto->domain));
		opsets[i].version = proto->version;
		opsets[i].notes = read_notes(reader, &proto->base, NULL, NULL, 0, oddities);
	}
	return opsets;
}

static void declare_function(struct reader *reader, const Onnx__Function *proto)
{
	struct function *function = arena_new(reader->arena, struct function, 1);
	Onnx__Function blanks = ONNX__FUNCTION__INIT;

	blanks.overload = if_blank(proto->overload);
	function->domain = arena_strdup(reader->arena, or_empty(proto->domain));
	function->name = arena_strdup(reader->arena, or_empty(proto->name));
	function->overload = arena_strdup(reader->arena, or_empty(proto->overload));
	function->opsets = read_opsets(reader, proto->opsets, proto->n_opsets);
	function->n_opsets = proto->n_opsets;
	function->body = graph_new_block(reader->graph, NULL, function);
	function->body->name = function->name;
	function->body->notes = READ_NOTES(reader, proto,
					   omitted_unless(proto->name, FUNCTION_NAME) |
						   omitted_unless(proto->domain, FUNCTION_DOMAIN),
					   &blanks.base);
	g_ptr_array_add(reader->graph->functions, function);
}

static void read_function(struct reader *reader, const Onnx__Function *proto,
			  struct function *function)
{
	struct block *body = function->body;
	struct names names = names_open(reader, body, NULL, proto->n_nodes);
	struct attr *attrs = arena_new(reader->arena, struct attr,
				       proto->n_required_attrs + proto->n_default_attrs);

	body->n_inputs = proto->n_inputs;
	body->inputs = arena_new(reader->arena, struct value *, proto->n_inputs);
	for (size_t i = 0; i < proto->n_inputs; i++)
		body->inputs[i] = define(reader, &names, proto->inputs[i], VALUE_INPUT);
	for (size_t i = 0; i < proto->n_required_attrs; i++)
		attrs[function->n_attrs++].name =
			arena_strdup(reader->arena, proto->required_attrs[i]);
	for (size_t i = 0; i < proto->n_default_attrs; i++)
		attrs[function->n_attrs++] =
			read_attr(reader, proto->default_attrs[i], NULL, &names);
	function->attrs = attrs;
	read_nested_nodes(reader, proto->nodes, proto->n_nodes, &names);
	allocate_results(reader, body, proto->n_outputs);
	for (size_t i = 0; i < proto->n_outputs; i++)
		link_result(reader, &names, i, proto->outputs[i]);
	read_value_infos(reader, proto->value_infos, proto->n_value_infos, &names);
	names_close(reader, &names);
}

/* Another core may have written it. Its strings and attributes lie right behind it. */
static void prefetch_message(const char *message)
{
	for (int offset = 0; offset < 512; offset += 64)
		__builtin_prefetch(message + offset);
}

static void read_main_nodes(struct reader *reader, struct wire *wire,
			    const struct node_fields *nodes, struct names *names)
{
	struct node_stream *stream = node_stream_open(wire, nodes);
	const GPtrArray *batch;

	while (!reader->error && (batch = node_stream_next(stream))) {
		for (guint i = 0; i < batch->len; i++) {
			prefetch_message(batch->pdata[MIN(i + 2, batch->len - 1)]);
			read_node(reader, batch->pdata[i], names);
		}
	}
	node_stream_close(stream, reader->error ? NULL : &reader->error);
}

static void read_header(struct reader *reader, const Onnx__Model *model)
{
	static const struct opset implied = { DOMAIN_ONNX, 1 };
	struct graph *graph = reader->graph;

	graph->format_version = model->ir_version;
	graph->producer = arena_strdup(reader->arena, model->producer_name);
	graph->producer_version = arena_strdup(reader->arena, model->producer_version);
	graph->notes = READ_NOTES(reader, model,
				  omitted_unless(model->has_ir_version, MODEL_IR_VERSION) |
					  omitted_unless(model->n_opsets, MODEL_OPSETS));
	graph->opsets = read_opsets(reader, model->opsets, model->n_opsets);
	graph->n_opsets = model->n_opsets;
	/* Imports came with version 3 of the format. */
	if (!model->n_opsets && model->has_ir_version && model->ir_version < 3) {
		graph->opsets = &implied;
		graph->n_opsets = 1;
	}
}

static void read_model(struct reader *reader, const Onnx__Model *model, struct wire *wire,
		       const struct node_fields *nodes)
{
	struct names names = names_open(reader, reader->graph->main, NULL,
					nodes->count + model->graph->n_initializers);

	read_header(reader, model);
	for (size_t i = 0; i < model->n_functions; i++)
		declare_function(reader, model->functions[i]);
	read_inputs_and_params(reader, model->graph, &names);
	read_main_nodes(reader, wire, nodes, &names);
	read_results(reader, model->graph, &names);
	names_close(reader, &names);
	for (size_t i = 0; i < model->n_functions; i++)
		read_function(reader, model->functions[i], reader->graph->functions->pdata[i]);
}

bool onnx_read(struct graph *graph, const struct data_file *file, GError **err)
{
	g_auto(Wire) wire = { file };
	g_auto(Arena) messages = { 0 };
	g_autoptr(GArray) node_runs = g_array_new(false, false, sizeof(struct span));
	g_autoptr(GHashTable) data_files = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) scope_source = g_string_new(NULL);
	g_autoptr(GString) scope_path = g_string_new(NULL);
	struct reader reader = { graph, &graph->arena, file,      data_files,
				 NULL,  scope_source,  scope_path };
	struct node_fields nodes = { node_runs };
	const Onnx__Model *model = unpack_model(&wire, &messages, &nodes, err);

	if (!model)
		return false;
	read_model(&reader, model, &wire, &nodes);
	if (reader.error)
		g_propagate_error(err, reader.error);
	return !reader.error;
}
