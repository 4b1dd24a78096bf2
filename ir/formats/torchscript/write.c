/*
 * The shim is given `params` and `blocks`, of which the first is the main one. A value is a record
 * of `id`, `name` and `type` where it is defined, and just its id where it is read. A param also
 * has its `tensor` and its `role`, and an input may have a `default`, in a list of one. A block has
 * `inputs`, `nodes` and `results`. A node has a `name`, the `code` of its kernel, `inputs`,
 * `outputs`, the indices of its `blocks`, a `scope`, a `source`, and a `class` if it calls a
 * method.
 */
#include "ir/formats/torchscript/write.h"

#include "ir/engines/torch_code.h"
#include "ir/formats/roles.h"
#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/source.h"
#include "ir/graph/torch.h"

#include <unistd.h>

struct script_writer {
	const struct graph *graph;
	struct arena arena;
	GPtrArray *blocks; /* those that have been given an index */
};

#define KEPT_RECORD(writer, ...) torch_record(RECORD(__VA_ARGS__), &(writer)->arena)

static struct literal describe_value(struct script_writer *writer, const struct value *value)
{
	if (!value)
		return literal_none();
	const struct type *type = value_declared_type(value);
	const struct tensor *tensor = value->kind == VALUE_PARAM ? value->tensor : NULL;
	const struct literal *fallback = type ? type->fallback : NULL;
	struct literal described = RECORD(
		FIELD("id", literal_int(value->id)), FIELD("name", literal_string(value->name)),
		FIELD("type", torch_annotation(type)),
		FIELD("default", literal_items(LITERAL_LIST, fallback, fallback != NULL)),
		FIELD("tensor", tensor ? literal_tensor(tensor) : literal_none()),
		FIELD("role", literal_string(tensor ? role_name(tensor) : NULL)));

	return torch_record(described, &writer->arena);
}

static struct literal describe_values(struct script_writer *writer, struct value *const *values,
				      uint32_t count)
{
	struct literal *items = arena_new(&writer->arena, struct literal, count);

	for (uint32_t i = 0; i < count; i++)
		items[i] = describe_value(writer, values[i]);
	return literal_items(LITERAL_LIST, items, count);
}

/* The block's params, or those of its inputs that are no params. */
static struct literal describe_kind(struct script_writer *writer, struct value *const *values,
				    uint32_t count, enum value_kind kind)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	for (uint32_t i = 0; i < count; i++)
		if (values[i]->kind == kind)
			g_ptr_array_add(chosen, values[i]);
	return describe_values(writer, (struct value **)chosen->pdata, chosen->len);
}

static struct literal list_inputs(struct script_writer *writer, const struct node *node)
{
	struct literal *ids = arena_new(&writer->arena, struct literal, node->n_in);

	for (uint32_t i = 0; i < node->n_in; i++)
		ids[i] = node->in[i] ? literal_int(node->in[i]->id) : literal_none();
	return literal_items(LITERAL_LIST, ids, node->n_in);
}

static struct literal list_blocks(struct script_writer *writer, const struct node *node)
{
	const struct block *blocks[2] = { NULL };
	struct literal *indices = arena_new(&writer->arena, struct literal, G_N_ELEMENTS(blocks));
	uint32_t count = 0;

	/* What any other op does with its blocks only Python knows, and the shim refuses it. */
	if (node->op == OP_PRIM_CALL || node->op == OP_PRIM_LOOP)
		blocks[0] = node_block(node, 0);
	if (node->op == OP_CALL)
		blocks[0] = node->type->function->body;
	if (node->op == OP_PRIM_IF)
		node_branches(node, blocks);
	for (; count < G_N_ELEMENTS(blocks) && blocks[count]; count++) {
		indices[count] = literal_int(writer->blocks->len);
		g_ptr_array_add(writer->blocks, (gpointer)blocks[count]);
	}
	return literal_items(LITERAL_LIST, indices, count);
}

static struct literal describe_node(struct script_writer *writer, const struct node *node)
{
	const char *class = node->op == OP_CALL ? node->type->name
						: attr_string(node_attr(node, "class"), NULL);
	g_autofree char *source = node_source(node);
	struct literal blocks = list_blocks(writer, node);
	const char *scope = node->scope ? node->scope->path : "";

	/* As a module of its own, a group can still be told in the file. */
	if (node_is_engine(node) && node->n_out) {
		class = node->type->name;
		scope = arena_printf(&writer->arena, "%s_%s", class, engine_key(node));
	}
	return KEPT_RECORD(
		writer, FIELD("name", literal_string(node->name)),
		FIELD("code", torch_node_code(node, &writer->arena)),
		FIELD("inputs", list_inputs(writer, node)),
		FIELD("outputs", describe_values(writer, node->out, node->n_out)),
		FIELD("blocks", blocks), FIELD("scope", literal_string(scope)),
		FIELD("source",
		      literal_string(source ? arena_strdup(&writer->arena, source) : NULL)),
		FIELD("class", literal_string(blocks.count ? class : NULL)));
}

static struct literal describe_block(struct script_writer *writer, const struct block *block)
{
	uint32_t count = 0;

	for_each_node (node, block)
		count++;
	struct literal *nodes = arena_new(&writer->arena, struct literal, count), *next = nodes;

	for_each_node (node, block)
		*next++ = describe_node(writer, node);
	return KEPT_RECORD(
		writer,
		FIELD("inputs", describe_kind(writer, block->inputs, block->n_inputs, VALUE_INPUT)),
		FIELD("nodes", literal_items(LITERAL_LIST, nodes, count)),
		FIELD("results", list_inputs(writer, &block->ret)));
}

static struct literal describe_model(struct script_writer *writer, const char *path)
{
	g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(struct literal));
	g_autoptr(GPtrArray) params = g_ptr_array_new();

	g_ptr_array_add(writer->blocks, writer->graph->main);
	for (guint i = 0; i < writer->blocks->len && !interrupted; i++) {
		const struct block *block = writer->blocks->pdata[i];
		struct literal described = describe_block(writer, block);

		g_array_append_val(blocks, described);
		for (uint32_t j = 0; j < block->n_params; j++)
			g_ptr_array_add(params, block->params[j]);
	}
	const struct literal *kept =
		arena_copy(&writer->arena, blocks->data, blocks->len * sizeof(struct literal));

	return KEPT_RECORD(writer, FIELD("do", literal_string("save")),
			   FIELD("file", literal_string(path)),
			   FIELD("params", describe_kind(writer, (struct value **)params->pdata,
							 params->len, VALUE_PARAM)),
			   FIELD("blocks", literal_items(LITERAL_LIST, kept, blocks->len)));
}

static bool ask(struct script_writer *writer, struct engines *engines, struct literal request,
		GError **err)
{
	return request.kind == LITERAL_NONE ||
	       (keep_going(err) &&
		engines_serve(engines, ENGINE_LIBTORCH, request, &writer->arena, err));
}

bool torchscript_write(const struct graph *graph, struct engines *engines, struct draft *draft,
		       GError **err)
{
	g_autoptr(GPtrArray) blocks = g_ptr_array_new();
	g_autofree char *path = descriptor_path(getpid(), draft->fd);
	struct script_writer writer = { graph, .blocks = blocks };
	struct stat status;
	bool written = ask(&writer, engines, torch_run_request(graph, &writer.arena), err) &&
		       ask(&writer, engines, describe_model(&writer, path), err);

	arena_clear(&writer.arena);
	if (written && !fstat(draft->fd, &status))
		draft->size = status.st_size;
	return written;
}
