#include "passes/partition/standalone.h"

#include "ir/graph/assembly.h"
#include "ir/graph/group.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"
#include "passes/edits/edits.h"

#include <fcntl.h>

struct cloner {
	struct graph *model;
	struct shapes *shapes; /* of the old graph */
	GHashTable *copies;    /* of values and of op types */
};

static struct value *copy_value(struct cloner *cloner, const struct value *old, struct block *block)
{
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

static void copy_inputs(struct cloner *cloner, const struct node *old, struct node *node)
{
	for (uint32_t i = 0; i < old->n_in; i++) {
		node->in[i] = copy_value(cloner, old->in[i], node->block);
		node_link_input(node, i);
	}
}

static struct block *copy_block(struct cloner *cloner, const struct block *old, struct node *owner,
				struct function *function);

static struct block *copy_nested(void *cloner, const struct block *old, struct node *owner)
{
	return copy_block(cloner, old, owner, owner->block->function);
}

static void copy_node(struct cloner *cloner, const struct node *old, struct block *block)
{
	struct node *node = graph_new_node(cloner->model, copy_type(cloner, old->type), old->name,
					   old->n_in, old->n_out);

	block_link_node(block, node, NULL);
	cloner->model->n_live_nodes += !block->function;
	node->scope = old->scope ? graph_scope(cloner->model, old->scope->path) : NULL;
	node->notes = old->notes;
	node->in_cycle = old->in_cycle;
	if (old->has_blocks) {
		node_copy_attrs(cloner->model, old, node,
				(struct attr_copier){ NULL, copy_nested, cloner });
	} else {
		node->attrs = old->attrs;
		node->n_attrs = old->n_attrs;
	}
	copy_inputs(cloner, old, node);
	for (uint32_t i = 0; i < old->n_out; i++)
		if ((node->out[i] = copy_value(cloner, old->out[i], block)))
			node->out[i]->producer = node;
}

static void copy_param(struct cloner *cloner, const struct value *old, struct block *block)
{
	if (old->kind != VALUE_PARAM)
		return;
	block->params[block->n_params] = copy_value(cloner, old, block);
	block->params[block->n_params++]->listed = true;
}

/* `outer` holds the values of other blocks that are to become its inputs and params. */
static void fill_block(struct cloner *cloner, const struct block *old, struct block *block,
		       struct value *const *outer, uint32_t n_outer)
{
	struct arena *arena = &cloner->model->arena;

	block->inputs = arena_new(arena, struct value *, old->n_inputs + n_outer);
	block->params_room = old->n_params + n_outer;
	block->params = arena_new(arena, struct value *, block->params_room);
	for (uint32_t i = 0; i < old->n_inputs; i++)
		block->inputs[block->n_inputs++] = copy_value(cloner, old->inputs[i], block);
	for (uint32_t i = 0; i < n_outer; i++) {
		copy_param(cloner, outer[i], block);
		if (outer[i]->kind == VALUE_PARAM)
			continue;
		block->inputs[block->n_inputs] = copy_value(cloner, outer[i], block);
		block->inputs[block->n_inputs++]->kind = VALUE_INPUT;
	}
	for (uint32_t i = 0; i < old->n_params; i++)
		copy_param(cloner, old->params[i], block);
	for_each_node (node, old)
		copy_node(cloner, node, block);
}

static struct block *copy_block(struct cloner *cloner, const struct block *old, struct node *owner,
				struct function *function)
{
	struct block *block = graph_new_block(cloner->model, owner, function);

	block->name = old->name;
	block->notes = old->notes;
	block->result_declared = old->result_declared;
	fill_block(cloner, old, block, NULL, 0);
	node_allocate_inputs(cloner->model, &block->ret, old->ret.n_in);
	copy_inputs(cloner, &old->ret, &block->ret);
	return block;
}

static void set_outputs(struct cloner *cloner, const struct node *engine)
{
	struct graph *model = cloner->model;
	g_autoptr(GPtrArray) results = engine_results(engine);
	struct node old = { .n_in = results->len, .in = (struct value **)results->pdata };
	const struct declaration **declared =
		arena_new(&model->arena, const struct declaration *, results->len);

	node_allocate_inputs(model, &model->main->ret, results->len);
	copy_inputs(cloner, &old, &model->main->ret);
	for (guint i = 0; i < results->len && !graph_is_torch(model); i++)
		declared[i] = declare_fact(model, shapes_fact(cloner->shapes, results->pdata[i]));
	model->main->result_declared = declared;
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

static struct graph *empty_model_like(const struct graph *graph, const char *name)
{
	struct graph *model = graph_new(graph->format);

	model->producer = graph->producer;
	model->producer_version = graph->producer_version;
	model->format_version = graph->format_version;
	model->opsets = graph->opsets;
	model->n_opsets = graph->n_opsets;
	model->bindings = graph->bindings;
	model->n_bindings = graph->n_bindings;
	model->main->name = name;
	/* A ProgramDesc's have the versions of its ops. */
	model->notes = graph_is_paddle(graph) ? graph->notes : NULL;
	share_model_file(model, graph);
	return model;
}

struct graph *standalone_model(const struct node *engine, struct shapes *shapes, GPtrArray *remarks)
{
	const struct block *body = engine_body(engine);
	struct graph *model = empty_model_like(shapes_graph(shapes), engine_key(engine));
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) captures = engine_captures(engine);
	struct cloner cloner = { model, shapes, copies };

	fill_block(&cloner, body, model->main, (struct value **)captures->pdata, captures->len);
	set_outputs(&cloner, engine);
	for (uint32_t i = 0; i < body->n_inputs; i++)
		declare_input(&cloner, body->inputs[i], engine_key(engine), remarks);
	for (guint i = 0; i < captures->len; i++)
		if (((struct value *)captures->pdata[i])->kind != VALUE_PARAM)
			declare_input(&cloner, captures->pdata[i], engine_key(engine), remarks);
	/* A function's body may bring in further ones. */
	for (guint i = 0; i < model->functions->len; i++) {
		struct function *function = model->functions->pdata[i];

		function->body = copy_block(&cloner, function->body, NULL, function);
	}
	/* Writers take a graph without edits to be as a file had it. */
	edit_set_format_version(model, model->format_version);
	return model;
}
