/* Higher-order ops: those that take graphs as arguments. */
#include "ir/formats/pt2/reader.h"

#define HIGHER_ORDER "torch.ops.higher_order."

static const json_t *argument_at(const json_t *node, size_t place)
{
	return json_object_get(json_array_get(json_object_get(node, "inputs"), place), "arg");
}

static bool is_graph(const json_t *argument)
{
	return choice_is(choice_of(argument), "as_graph");
}

static struct body open_graph(struct body *outer, const json_t *argument, struct block *block)
{
	struct reader *reader = outer->reader;
	const json_t *named = choice_of(argument).json;

	return pt2_open_body(reader, outer, json_object_get(named, "graph"),
			     pt2_text_field(reader, named, "name"), block);
}

static struct block *new_block(struct body *outer, const json_t *argument)
{
	struct reader *reader = outer->reader;
	struct block *block = graph_new_block(reader->graph, NULL, NULL);

	block->name = arena_strdup(reader->arena,
				   pt2_text_field(reader, choice_of(argument).json, "name"));
	return block;
}

static struct attr block_attr(struct body *outer, const char *name, struct block *block)
{
	struct arena *arena = outer->reader->arena;

	return (struct attr){ arena_strdup(arena, name), ATTR_BLOCK, .count = 1,
			      .blocks = arena_copy(arena, &block, sizeof(void *)) };
}

/*
 * The graph's first `n_own` inputs become new values, which are added to `own`. The others stand
 * for the `given` values, which are read from outside.
 */
static void bind_inputs(struct body *body, size_t n_own, GPtrArray *own, const GPtrArray *given)
{
	const json_t *inputs = pt2_field(body->reader, body->json, "inputs", JSON_ARRAY);
	size_t count = n_own + (given ? given->len : 0);

	if (json_array_size(inputs) != count) {
		pt2_refuse(body->reader,
			   "the program is damaged: a nested graph has %zu inputs and gets %zu",
			   json_array_size(inputs), count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const char *name = pt2_argument_name(json_array_get(inputs, i));

		if (i < n_own)
			pt2_define_values(body, json_array_get(inputs, i), own);
		else if (name)
			g_hash_table_insert(body->values, (char *)name, given->pdata[i - n_own]);
	}
}

static void read_results(struct body *body, GPtrArray *results)
{
	const json_t *outputs = pt2_field(body->reader, body->json, "outputs", JSON_ARRAY);

	for (size_t i = 0; i < json_array_size(outputs); i++)
		pt2_read_operands(body, json_array_get(outputs, i), results);
}

static size_t count_inputs(const json_t *argument)
{
	const json_t *graph = json_object_get(choice_of(argument).json, "graph");

	return json_array_size(json_object_get(graph, "inputs"));
}

/* With `given` the block reads those values from outside, and without it has inputs. */
static struct attr read_block_with(struct body *outer, const json_t *argument, const char *name,
				   const GPtrArray *given)
{
	struct block *block = new_block(outer, argument);
	g_auto(Body) body = open_graph(outer, argument, block);
	g_autoptr(GPtrArray) inputs = g_ptr_array_new(), results = g_ptr_array_new();

	bind_inputs(&body, given ? 0 : count_inputs(argument), inputs, given);
	pt2_set_inputs(&body, inputs);
	pt2_read_nodes(&body);
	read_results(&body, results);
	pt2_set_results(&body, results);
	return block_attr(outer, name ? name : block->name, block);
}

struct attr pt2_read_block(struct body *outer, const json_t *argument, const char *name)
{
	return read_block_with(outer, argument, name, NULL);
}

/* It comes before the nodes in its blocks, so that ids follow the program. */
static struct node *add_owner(struct body *body, const char *op, const json_t *json,
			      const GPtrArray *inputs)
{
	struct reader *reader = body->reader;
	const json_t *results = pt2_field(reader, json, "outputs", JSON_ARRAY);
	g_autoptr(GPtrArray) outputs = g_ptr_array_new();

	for (size_t i = 0; i < json_array_size(results); i++)
		pt2_define_values(body, json_array_get(results, i), outputs);
	return pt2_add_node(body, torch_op_type(reader->graph, op), inputs, outputs);
}

/* cond(condition, then, else, operands) */
static bool read_branch(struct body *body, const json_t *json)
{
	if (!is_graph(argument_at(json, 1)) || !is_graph(argument_at(json, 2)))
		return false;
	g_autoptr(GPtrArray) condition = g_ptr_array_new(), operands = g_ptr_array_new();
	struct attr branches[2];

	g_ptr_array_add(condition, pt2_read_operand(body, argument_at(json, 0)));
	pt2_read_operands(body, argument_at(json, 3), operands);
	struct node *node = add_owner(body, "prim::If", json, condition);

	branches[0] = read_block_with(body, argument_at(json, 1), "then", operands);
	branches[1] = read_block_with(body, argument_at(json, 2), "else", operands);
	pt2_give_attrs(body->reader, node, branches, G_N_ELEMENTS(branches));
	return true;
}

/* Puts the nodes of a loop's condition at the end of `outer`, and gives its answer as a bool. */
static struct value *inline_condition(struct body *outer, const json_t *argument,
				      const GPtrArray *carried, const GPtrArray *others)
{
	g_auto(Body) body = open_graph(outer, argument, outer->block);
	g_autoptr(GPtrArray) given = g_ptr_array_new(), results = g_ptr_array_new();

	body.is_condition = true;
	g_ptr_array_extend(given, (GPtrArray *)carried, NULL, NULL);
	g_ptr_array_extend(given, (GPtrArray *)others, NULL, NULL);
	bind_inputs(&body, 0, NULL, given);
	pt2_read_nodes(&body);
	read_results(&body, results);
	if (results->len != 1) {
		pt2_refuse(outer->reader,
			   "the program is damaged: a loop's condition has %u results",
			   results->len);
		return NULL;
	}
	const struct type *type = value_declared_type(results->pdata[0]);

	if (type && type->spelling)
		return results->pdata[0];
	return pt2_add_helper(outer, "aten::Bool.Tensor", results, "goes_on", "bool");
}

static struct attr read_loop_body(struct body *outer, const json_t *json, size_t n_carried,
				  const GPtrArray *others)
{
	struct block *block = new_block(outer, argument_at(json, 1));
	g_auto(Body) body = open_graph(outer, argument_at(json, 1), block);
	g_autoptr(GPtrArray) inputs = g_ptr_array_new(), results = g_ptr_array_new();

	g_ptr_array_add(inputs, pt2_new_value(&body, "loop.round",
					      torch_type(outer->reader->arena, "int")));
	bind_inputs(&body, n_carried, inputs, others);
	pt2_set_inputs(&body, inputs);
	pt2_read_nodes(&body);
	read_results(&body, results);
	g_ptr_array_insert(results, 0,
			   inline_condition(&body, argument_at(json, 0), results, others));
	pt2_set_results(&body, results);
	return block_attr(outer, "body", block);
}

/*
 * while_loop(condition, body, carried, others). Ours tests before the first round and at the end of
 * each, so the condition is read twice, and a loop within it would double that again.
 */
static bool read_loop(struct body *body, const json_t *json)
{
	if (!is_graph(argument_at(json, 0)) || !is_graph(argument_at(json, 1)) ||
	    body->is_condition)
		return false;
	g_autoptr(GPtrArray) inputs = g_ptr_array_new(), others = g_ptr_array_new();

	pt2_read_operands(body, argument_at(json, 2), inputs);
	pt2_read_operands(body, argument_at(json, 3), others);
	size_t n_carried = inputs->len;

	g_ptr_array_insert(inputs, 0, inline_condition(body, argument_at(json, 0), inputs, others));
	g_ptr_array_insert(inputs, 0, pt2_add_constant(body, literal_int(INT64_MAX)));
	struct node *node = add_owner(body, "prim::Loop", json, inputs);
	struct attr block = read_loop_body(body, json, n_carried, others);

	pt2_give_attrs(body->reader, node, &block, 1);
	return true;
}

/* Ops that compute just what their graph does. */
static const struct wrapper {
	const char *name;
	size_t graph, operands; /* their places among the arguments */
} wrappers[] = {
	{ "wrap_with_set_grad_enabled", 1, 2 },
	{ "wrap_with_autocast", 4, 5 },
	{ "invoke_subgraph", 0, 2 },
	{ "strict_mode", 0, 1 },
	{ "tag_activation_checkpoint", 0, 1 },
	{ "wrap", 0, 1 },
};

/* wrap_with_autocast(device, dtype, enabled, ...) changes the types that its ops compute in. */
static bool casts(const char *name, const json_t *json)
{
	return !strcmp(name, "wrap_with_autocast") &&
	       !json_is_false(choice_of(argument_at(json, 2)).json);
}

static bool read_call(struct body *body, const struct wrapper *wrapper, const json_t *json)
{
	if (!is_graph(argument_at(json, wrapper->graph)) || casts(wrapper->name, json))
		return false;
	const json_t *arguments = json_object_get(json, "inputs");
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	struct blob name = { wrapper->name, strlen(wrapper->name) };

	for (size_t i = wrapper->operands; i < json_array_size(arguments); i++)
		if (!*pt2_text_field(body->reader, json_array_get(arguments, i), "name"))
			pt2_read_operands(body, argument_at(json, i), inputs);
	struct node *node = add_owner(body, "prim::CallMethod", json, inputs);
	struct attr attrs[] = {
		{ "name", ATTR_STRING, .count = 1,
		  .strings = arena_copy(body->reader->arena, &name, sizeof(name)) },
		pt2_read_block(body, argument_at(json, wrapper->graph), "body"),
	};

	pt2_give_attrs(body->reader, node, attrs, G_N_ELEMENTS(attrs));
	return true;
}

bool pt2_read_control(struct body *body, const char *target, const json_t *json)
{
	if (!g_str_has_prefix(target, HIGHER_ORDER))
		return false;
	const char *name = target + strlen(HIGHER_ORDER);

	if (!strcmp(name, "cond"))
		return read_branch(body, json);
	if (!strcmp(name, "while_loop"))
		return read_loop(body, json);
	for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++)
		if (!strcmp(name, wrappers[i].name))
			return read_call(body, &wrappers[i], json);
	return false;
}
