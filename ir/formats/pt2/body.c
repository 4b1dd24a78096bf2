/* Makes the values and nodes of one block. */
#include "ir/formats/node_size.h"
#include "ir/formats/pt2/reader.h"
#include "ir/graph/assembly.h"
#include "ir/graph/bounds.h"
#include "ir/graph/torch_codes.h"

enum {
	LONGEST_STEM = 100 /* of a name that others are made from */
};

/* Each of the file's graphs numbers its values afresh, so a nested one's get its path in front. */
struct body pt2_open_body(struct reader *reader, const struct body *outer, const json_t *json,
			  const char *name, struct block *block)
{
	struct body body = outer ? *outer : (struct body){ reader, .prefix = "", .name = "" };

	body.json = pt2_expect(reader, json, JSON_OBJECT, "graph");
	body.block = block;
	body.values = g_hash_table_new(g_str_hash, g_str_equal);
	if (outer && strlen(outer->prefix) < LONGEST_STEM)
		body.prefix =
			arena_printf(reader->arena, "%s%.*s.", outer->prefix, LONGEST_STEM, name);
	if (body.depth++ > MAX_NESTING)
		pt2_refuse(reader, "blocks nest deeper than the limit of %d", MAX_NESTING);
	if (reader->error)
		body.json = NULL;
	return body;
}

void pt2_close_body(struct body *body)
{
	g_hash_table_unref(body->values);
}

struct value *pt2_new_value(struct body *body, const char *wish, const struct type *type)
{
	struct reader *reader = body->reader;
	struct declaration declared = { type };
	g_autoptr(GString) name = g_string_new(body->prefix);

	g_string_append(name, *wish ? wish : "value");
	while (g_hash_table_contains(reader->taken, name->str))
		g_string_append_printf(name, "_%u", reader->graph->values->len);
	struct value *value = graph_new_value(reader->graph, name->str);

	g_hash_table_add(reader->taken, (char *)value->name);
	value->block = body->block;
	value->declared = type ? arena_copy(reader->arena, &declared, sizeof(declared)) : NULL;
	return value;
}

struct value *pt2_define(struct body *body, const char *name)
{
	struct value *value = pt2_new_value(body, name, pt2_read_type(body, name, false));

	g_hash_table_insert(body->values, (char *)name, value);
	return value;
}

struct value *pt2_resolve(struct body *body, const char *name)
{
	struct value *value = g_hash_table_lookup(body->values, name);

	if (value)
		return value;
	if (g_hash_table_contains(body->reader->tokens, name))
		return pt2_add_constant(body, literal_none());
	value = pt2_new_value(body, name, NULL);
	value->kind = VALUE_UNDEFINED;
	value->block = body->reader->graph->main;
	g_hash_table_insert(body->values, (char *)name, value);
	return value;
}

struct node *pt2_add_node(struct body *body, const struct op_type *type, const GPtrArray *inputs,
			  const GPtrArray *outputs)
{
	struct graph *graph = body->reader->graph;
	g_autofree char *name = g_strconcat(body->prefix, body->name, NULL);
	struct node *node = graph_new_node(graph, type, name, inputs ? inputs->len : 0,
					   outputs ? outputs->len : 0);

	node->scope = body->scope;
	node->notes = body->notes;
	for (uint32_t i = 0; i < node->n_in; i++)
		node->in[i] = inputs->pdata[i];
	for (uint32_t i = 0; i < node->n_out; i++)
		node->out[i] = outputs->pdata[i];
	place_node(node, body->block, NULL);
	graph->n_live_nodes++;
	return node;
}

/* No name in the file has a dot, so one that is made up here takes none of theirs. */
struct value *pt2_add_helper(struct body *body, const char *op, const GPtrArray *inputs,
			     const char *role, const char *annotation)
{
	struct reader *reader = body->reader;
	g_autofree char *name = g_strdup_printf("%.*s.%s", LONGEST_STEM, body->name, role);
	g_autoptr(GPtrArray) outputs = g_ptr_array_new();

	g_ptr_array_add(outputs, pt2_new_value(body, name, torch_type(reader->arena, annotation)));
	struct node *node = pt2_add_node(body, torch_op_type(reader->graph, op), inputs, outputs);

	node->name = node->out[0]->name;
	return node->out[0];
}

struct value *pt2_add_constant(struct body *body, struct literal literal)
{
	g_autofree char *annotation = literal_annotation(&literal);
	struct value *value = pt2_add_helper(body, "prim::Constant", NULL, "constant", annotation);
	struct attr attr = pt2_literal_attr(body->reader, "value", literal);

	pt2_give_attrs(body->reader, value->producer, &attr, 1);
	return value;
}

void pt2_set_inputs(struct body *body, const GPtrArray *inputs)
{
	struct block *block = body->block;

	block->n_inputs = inputs->len;
	block->inputs =
		arena_copy(body->reader->arena, inputs->pdata, inputs->len * sizeof(void *));
	for (uint32_t i = 0; i < block->n_inputs; i++)
		block->inputs[i]->kind = VALUE_INPUT;
}

void pt2_set_results(struct body *body, const GPtrArray *results)
{
	struct block *block = body->block;

	node_allocate_inputs(body->reader->graph, &block->ret, results->len);
	block->result_declared =
		arena_new(body->reader->arena, const struct declaration *, results->len);
	for (uint32_t i = 0; i < results->len; i++) {
		block->ret.in[i] = results->pdata[i];
		node_link_input(&block->ret, i);
	}
}

void pt2_give_attrs(struct reader *reader, struct node *node, const struct attr *attrs,
		    size_t count)
{
	node->attrs = arena_copy(reader->arena, attrs, count * sizeof(*attrs));
	node->n_attrs = count;
	for (size_t i = 0; i < count; i++) {
		if (attrs[i].kind != ATTR_BLOCK)
			continue;
		attrs[i].blocks[0]->owner = node;
		node->has_blocks = true;
	}
	check_node_size(node, &reader->error);
}

struct attr pt2_literal_attr(struct reader *reader, const char *name, struct literal literal)
{
	return (struct attr){ arena_strdup(reader->arena, name), ATTR_LITERAL, .count = 1,
			      .literal = arena_copy(reader->arena, &literal, sizeof(literal)) };
}
