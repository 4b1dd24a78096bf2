#include "passes/rewrites/kept_module.h"

#include "ir/graph/assembly.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/torch.h"

struct copier {
	struct copying copying;
	GHashTable *copies; /* of values */
};

const char *class_short_name(const char *class)
{
	const char *dot = strrchr(class, '.');

	return dot ? dot + 1 : class;
}

static struct value *define(void *data, const struct value *old, struct block *block)
{
	struct copier *copier = data;
	struct value *new = graph_new_value(copier->copying.into, old->name);

	new->kind = VALUE_INPUT;
	new->block = block;
	new->declared = old->declared;
	g_hash_table_insert(copier->copies, (gpointer)old, new);
	return new;
}

static struct value *copy_of(void *data, const struct value *old, struct block *block G_GNUC_UNUSED)
{
	const struct copier *copier = data;

	return g_hash_table_lookup(copier->copies, old);
}

static void append(void *data, const struct node *old, struct block *block)
{
	struct copier *copier = data;
	struct node *new =
		graph_new_node(copier->copying.into, old->type, old->name, old->n_in, old->n_out);

	for (uint32_t i = 0; i < old->n_in; i++)
		new->in[i] = copy_of(copier, old->in[i], block);
	node_copy_attrs(&copier->copying, old, new);
	new->scope = old->scope;
	new->notes = old->notes;
	for (uint32_t i = 0; i < old->n_out; i++)
		new->out[i] = old->out[i] ? define(copier, old->out[i], block) : NULL;
	place_node(new, block, NULL);
}

/* The call's inputs, and then each outer value that its body reads, once. */
static GPtrArray *list_arguments(const struct node *call)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	GPtrArray *arguments = g_ptr_array_new();

	node_reads(call, reads);
	for (guint i = 0; i < reads->len; i++)
		if (i < call->n_in || g_hash_table_add(seen, reads->pdata[i]))
			g_ptr_array_add(arguments, reads->pdata[i]);
	return arguments;
}

/* Each call has a function of its own, since attributes differ; an overload tells them apart. */
static const struct op_type *add_function(struct graph *graph, const struct node *call,
					  const GPtrArray *arguments)
{
	const struct block *body = node_block(call, 0);
	struct function *function = arena_new(&graph->arena, struct function, 1);
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) inputs = g_ptr_array_copy((GPtrArray *)arguments, NULL, NULL);
	struct copier copier = { { graph, &copier, define, copy_of, append, NULL, function },
				 copies };
	struct block closed = *body;

	for (uint32_t i = 0; i < body->n_inputs; i++)
		inputs->pdata[i] = body->inputs[i];
	function->domain = DOMAIN_TORCH;
	function->name = class_short_name(attr_string(node_attr(call, "class"), ""));
	function->overload = arena_printf(&graph->arena, "%u", graph->functions->len);
	closed.inputs = (struct value **)inputs->pdata;
	closed.n_inputs = inputs->len;
	function->body = graph_new_block(graph, NULL, function);
	block_copy(&copier.copying, &closed, function->body);
	function->body->name = function->name;
	edit_add_function(graph, function);
	return graph_op_type(graph, DOMAIN_TORCH, function->name, function->overload, 1);
}

void keep_module(struct rewriter *rw, struct node *call)
{
	struct graph *graph = rw->graph;
	g_autoptr(GPtrArray) arguments = list_arguments(call);
	const struct op_type *type = add_function(graph, call, arguments);
	struct node *kept = graph_new_node(graph, type, call->name, arguments->len, call->n_out);
	struct attr *class = arena_new(&graph->arena, struct attr, 1);

	for (uint32_t i = 0; i < kept->n_in; i++)
		kept->in[i] = arguments->pdata[i];
	for (uint32_t i = 0; i < kept->n_out; i++)
		kept->out[i] = call->out[i];
	*class = *node_attr(call, "class");
	kept->attrs = class;
	kept->n_attrs = 1;
	kept->scope = call->scope;
	kept->notes = call->notes;
	edit_remove_node(graph, call);
	edit_insert_node(graph, kept, call->block, call->next);
}
