#include "passes/partition/standalone.h"

#include "ir/graph/assembly.h"
#include "ir/graph/group.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"
#include "passes/edits/edits.h"

#include <fcntl.h>

struct cloner {
	struct copying copying;
	struct graph *model;
	struct shapes *shapes; /* of the old graph */
	GHashTable *copies;    /* of values and of op types */
};

static struct value *copy_value(void *data, const struct value *old, struct block *block)
{
	struct cloner *cloner = data;
	struct value *value = old ? g_hash_table_lookup(cloner->copies, old) : NULL;

	if (value || !old)
		return value;
	value = graph_new_value(cloner->model, old->name);
	value->kind = old->kind;
	value->tensor = old->tensor;
	value->declared = old->declared;
	value->block = block;
	g_hash_table_insert(cloner->copies, (void *)old, value);
	return value;
}

static const struct op_type *copy_type(struct cloner *cloner, const struct op_type *old)
{
	struct graph *model = cloner->model;
	struct op_type *type = g_hash_table_lookup(cloner->copies, old);

	if (type)
		return type;
	type = arena_copy(&model->arena, old, sizeof(*old));
	if (old->function) {
		type->function = arena_copy(&model->arena, old->function, sizeof(*old->function));
		g_ptr_array_add(model->functions, type->function);
	}
	g_hash_table_add(model->op_types, type);
	g_hash_table_insert(cloner->copies, (void *)old, type);
	return type;
}

static void copy_node(void *data, const struct node *old, struct block *block)
{
	struct cloner *cloner = data;
	struct node *node = graph_new_node(cloner->model, copy_type(cloner, old->type), old->name,
					   old->n_in, old->n_out);

	block_link_node(block, node, NULL);
	cloner->model->n_live_nodes += !block->function;
	node->scope = old->scope ? graph_scope(cloner->model, old->scope->path) : NULL;
	node->notes = old->notes;
	node->in_cycle = old->in_cycle;
	if (old->has_blocks) {
		node_copy_attrs(&cloner->copying, old, node);
	} else {
		node->attrs = old->attrs;
		node->n_attrs = old->n_attrs;
	}
	for (uint32_t i = 0; i < old->n_in; i++) {
		node->in[i] = copy_value(cloner, old->in[i], block);
		node_link_input(node, i);
	}
	for (uint32_t i = 0; i < old->n_out; i++)
		if ((node->out[i] = copy_value(cloner, old->out[i], block)))
			node->out[i]->producer = node;
}

/* What the body captures of other blocks becomes its inputs and params. */
static void copy_main(struct cloner *cloner, const struct node *engine, const GPtrArray *captures)
{
	const struct block *body = engine_body(engine);
	struct graph *model = cloner->model;
	g_autoptr(GPtrArray) inputs = g_ptr_array_new(), params = g_ptr_array_new();
	g_autoptr(GPtrArray) results = engine_results(engine);
	const struct declaration **declared =
		arena_new(&model->arena, const struct declaration *, results->len);

	for (uint32_t i = 0; i < body->n_inputs; i++)
		g_ptr_array_add(inputs, body->inputs[i]);
	for (guint i = 0; i < captures->len; i++) {
		struct value *outer = captures->pdata[i];

		g_ptr_array_add(outer->kind == VALUE_PARAM ? params : inputs, outer);
		if (outer->kind != VALUE_PARAM)
			copy_value(cloner, outer, model->main)->kind = VALUE_INPUT;
	}
	for (uint32_t i = 0; i < body->n_params; i++)
		g_ptr_array_add(params, body->params[i]);
	for (guint i = 0; i < results->len && !graph_is_torch(model); i++)
		declared[i] = declare_fact(model, shapes_fact(cloner->shapes, results->pdata[i]));
	struct block closed = {
		.name = engine_key(engine),
		.first = body->first,
		.inputs = (struct value **)inputs->pdata,
		.n_inputs = inputs->len,
		.params = (struct value **)params->pdata,
		.n_params = params->len,
		.ret = { .n_in = results->len, .in = (struct value **)results->pdata },
		.result_declared = declared,
	};

	block_copy(&cloner->copying, &closed, model->main);
}

static void declare_input(struct cloner *cloner, const struct value *old, const char *key,
			  GPtrArray *remarks)
{
	const struct fact *fact = shapes_fact(cloner->shapes, old);
	struct value *input = g_hash_table_lookup(cloner->copies, old);
	struct declaration *declared = declare_as_input(cloner->model, old, fact);

	declared->by_user = shapes_sizes_are_stale(cloner->shapes);
	input->declared = declared;
	if (!graph_is_torch(cloner->model) &&
	    (fact->kind == TYPE_UNKNOWN || (fact->kind == TYPE_TENSOR && !fact->dtype)))
		g_ptr_array_add(remarks,
				g_strdup_printf("%s: the input %s has no known type, which "
						"a runtime will ask for; see `why`",
						key, old->name));
}

/* libtorch takes classes and objects from the file that the graph came from. */
static void share_model_file(struct graph *model, const struct graph *graph)
{
	if (!graph->files->len)
		return;
	const struct data_file *old = graph->files->pdata[0];
	struct data_file file = { g_strdup(old->path), fcntl(old->fd, F_DUPFD_CLOEXEC, 0),
				  g_strdup(old->unavailable), old->opened };

	g_ptr_array_add(model->files, g_memdup2(&file, sizeof(file)));
}

static struct graph *empty_model_like(const struct graph *graph)
{
	struct graph *model = graph_new(graph->format);

	model->producer = graph->producer;
	model->producer_version = graph->producer_version;
	model->format_version = graph->format_version;
	model->opsets = graph->opsets;
	model->n_opsets = graph->n_opsets;
	model->bindings = graph->bindings;
	model->n_bindings = graph->n_bindings;
	/* A ProgramDesc's have the versions of its ops. */
	model->notes = graph_is_paddle(graph) ? graph->notes : NULL;
	share_model_file(model, graph);
	return model;
}

struct graph *standalone_model(const struct node *engine, struct shapes *shapes, GPtrArray *remarks)
{
	const struct block *body = engine_body(engine);
	struct graph *model = empty_model_like(shapes_graph(shapes));
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) captures = engine_captures(engine);
	struct cloner cloner = {
		{ model, &cloner, copy_value, copy_value, copy_node }, model, shapes, copies
	};

	copy_main(&cloner, engine, captures);
	for (uint32_t i = 0; i < body->n_inputs; i++)
		declare_input(&cloner, body->inputs[i], engine_key(engine), remarks);
	for (guint i = 0; i < captures->len; i++)
		if (((struct value *)captures->pdata[i])->kind != VALUE_PARAM)
			declare_input(&cloner, captures->pdata[i], engine_key(engine), remarks);
	/* A function's body may bring in further ones. */
	for (guint i = 0; i < model->functions->len; i++) {
		struct function *function = model->functions->pdata[i];
		const struct block *old = function->body;

		cloner.copying.function = function;
		function->body = graph_new_block(model, NULL, function);
		block_copy(&cloner.copying, old, function->body);
	}
	/* Writers take a graph without edits to be as a file had it. */
	edit_set_format_version(model, model->format_version);
	return model;
}
