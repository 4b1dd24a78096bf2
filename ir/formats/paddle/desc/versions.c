/* The values that variables hold, with their declared types and their names. */
#include "ir/formats/paddle/desc/reader.h"
#include "ir/graph/group.h"
#include "ir/graph/uninitialized.h"

static const struct type *read_type(struct arena *arena, const struct variable *variable,
				    bool is_input)
{
	const Paddle__Tensor *tensor = desc_tensor_of(variable->proto);

	if (!tensor)
		return NULL;
	struct type *type = arena_new(arena, struct type, 1);

	/* Paddle gives an array the type of whatever was last put there, or else a default. */
	if (variable_is_array(variable)) {
		*type = (struct type){ TYPE_SEQUENCE, .rank = -1 };
		return type;
	}
	struct declared_dim *dims = arena_new(arena, struct declared_dim, tensor->n_dims);

	for (size_t i = 0; i < tensor->n_dims; i++)
		dims[i].size = MAX(tensor->dims[i], -1);
	/* A shape that Paddle never worked out looks like that of a scalar. */
	*type = (struct type){ TYPE_TENSOR, dtype_from_paddle(tensor->dtype),
			       tensor->n_dims || is_input ? (int)tensor->n_dims : -1, dims };
	return type;
}

static void declare(struct graph *graph, struct value *value, const struct variable *variable)
{
	struct declaration declared = { read_type(&graph->arena, variable,
						  value->kind == VALUE_INPUT) };

	if (declared.type)
		value->declared = arena_copy(&graph->arena, &declared, sizeof(declared));
}

struct value *desc_new_version(struct desc_reader *reader, struct variable *variable,
			       enum value_kind kind, struct block *block)
{
	struct value *value = graph_new_value(reader->graph, variable->name);

	value->kind = kind;
	value->block = block;
	g_ptr_array_add(reader->variable_of, variable);
	if (kind == VALUE_PARAM || (kind == VALUE_INPUT && !block->owner))
		declare(reader->graph, value, variable);
	variable->value = value;
	return value;
}

void desc_set_output(struct desc_reader *reader, struct node *node, uint32_t index,
		     struct variable *variable)
{
	struct value *value = desc_new_version(reader, variable, VALUE_RESULT, node->block);

	value->producer = node;
	node->out[index] = value;
	/* A variable has one declaration, and nothing says which of several writes it is from. */
	if (variable->n_writes == 1 && node->op != OP_IF && node->op != OP_LOOP &&
	    !node_is_placeholder(node))
		declare(reader->graph, value, variable);
}

static struct attr int_attr(struct arena *arena, const char *name, int64_t number)
{
	return (struct attr){ name, ATTR_INT, .count = 1,
			      .ints = arena_copy(arena, &number, sizeof(number)) };
}

struct value *desc_unwritten(struct desc_reader *reader, struct block *block,
			     struct variable *variable)
{
	struct graph *graph = reader->graph;
	const Paddle__Tensor *tensor = desc_tensor_of(variable->proto);
	bool is_array = variable_is_array(variable);
	const struct op_type *type = paddle_op_type(
		graph, DOMAIN_PADDLE, is_array ? OP_NAME_EMPTY_ARRAY : OP_NAME_UNINITIALIZED,
		(struct op_slots){ .outputs = { 1, (const char *[]){ "Out" } } }, OP_UNKNOWN);
	struct node *node = graph_new_node(graph, type, "", 0, 1);
	struct attr attrs[] = {
		int_attr(&graph->arena, "dtype", tensor ? tensor->dtype : -1),
		int_attr(&graph->arena, "rank", tensor ? (int64_t)tensor->n_dims : 1),
	};

	node->attrs = arena_copy(&graph->arena, attrs, sizeof(attrs));
	node->n_attrs = is_array ? 1 : 2;
	node->scope = block->owner ? block->owner->scope : NULL;
	block_link_node(block, node, NULL);
	graph->n_live_nodes++;
	desc_set_output(reader, node, 0, variable);
	return node->out[0];
}

struct value *desc_value_of(struct desc_reader *reader, struct desc_block *in,
			    struct variable *variable)
{
	struct desc_block *home = variable->home;
	struct value *value = variable->value;

	if (value)
		return value;
	if (home->arguments) {
		value = desc_new_version(reader, variable, VALUE_INPUT, home->block);
		g_ptr_array_add(home->arguments, value);
	} else if (variable_is_array(variable)) {
		value = desc_unwritten(reader, in->block, variable);
		variable->value = in == home ? value : NULL;
	} else if (!reader->has_feeds && !home->outer && variable->proto) {
		value = desc_new_version(reader, variable, VALUE_INPUT, home->block);
		g_array_append_val(reader->feeds, ((struct port){ 0, value }));
	} else {
		value = desc_new_version(reader, variable, VALUE_UNDEFINED, reader->graph->main);
	}
	return value;
}

static bool is_port(const struct value *value)
{
	return value->kind == VALUE_PARAM || value->kind == VALUE_UNDEFINED ||
	       value_is_model_input(value) || value_is_model_output(value);
}

static int depth_of(const struct value *value)
{
	int depth = 0;

	for (const struct block *block = value->block; block->owner; block = block->owner->block)
		depth++;
	return depth;
}

static struct variable *namesake_of(const struct desc_reader *reader, const struct value *value)
{
	return ((struct variable *)reader->variable_of->pdata[value->id])->namesake;
}

static void number_version(struct desc_reader *reader, struct value *value,
			   struct variable *namesake)
{
	do
		value->name = arena_printf(&reader->graph->arena, "%s%c%u", namesake->name,
					   VERSION_MARK, ++namesake->n_versions);
	while (g_hash_table_contains(reader->namesakes, value->name));
}

static void name_twins(const struct node *engine)
{
	const struct block *body = engine_body(engine);

	for (uint32_t i = 0; i < engine->n_in; i++)
		body->inputs[i]->name = engine->in[i]->name;
	for (uint32_t i = 0; i < engine->n_out; i++)
		if (body->ret.in[i]->producer && body->ret.in[i]->block == body)
			body->ret.in[i]->name = engine->out[i]->name;
}

void desc_name_versions(struct desc_reader *reader)
{
	const struct graph *graph = reader->graph;

	for (guint id = 0; id < graph->values->len; id++) {
		struct value *value = graph_value(graph, id);
		struct variable *namesake = namesake_of(reader, value);

		if (!namesake->plain) {
			namesake->plain = value;
		} else if (!namesake->has_port) {
			namesake->has_port = is_port(namesake->plain);
			if (!namesake->has_port && depth_of(value) <= depth_of(namesake->plain))
				namesake->plain = value;
		}
	}
	for (guint id = 0; id < graph->values->len; id++) {
		struct value *value = graph_value(graph, id);
		struct variable *namesake = namesake_of(reader, value);

		if (value != namesake->plain && !is_port(value))
			number_version(reader, value, namesake);
	}
	for_each_node (node, graph->main)
		if (node_is_engine(node))
			name_twins(node);
}
