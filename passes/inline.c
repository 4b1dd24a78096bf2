/* Nodes are copied rather than moved, so that undo finds the old block as it was. */
#include "passes/inline.h"

#include "ir/graph/assembly.h"
#include "ir/graph/paddle.h"
#include "passes/paddle_edits.h"

struct inliner {
	/* Names that the model has more than once, as sibling blocks may. NULL until needed. */
	GHashTable *repeated_values, *repeated_nodes;
};

struct copier {
	struct rewriter *rw;
	const struct node *site;
	const struct function *function; /* NULL for a branch */
	const char *prefix;              /* of the names from a function */
	const struct scope *scope;
	GHashTable *copies; /* by the old value; NULL for an argument that is left out */
};

void *inliner_new(struct rewriter *rw G_GNUC_UNUSED)
{
	return g_new0(struct inliner, 1);
}

void inliner_free(void *data)
{
	struct inliner *inliner = data;

	g_clear_pointer(&inliner->repeated_values, g_hash_table_unref);
	g_clear_pointer(&inliner->repeated_nodes, g_hash_table_unref);
	g_free(inliner);
}

static void find_repeated_names(struct inliner *inliner, const struct graph *graph)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) values = graph_list_values(graph);

	inliner->repeated_values = g_hash_table_new(g_str_hash, g_str_equal);
	inliner->repeated_nodes = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < values->len; i++) {
		char *name = (char *)((struct value *)values->pdata[i])->name;

		if (!g_hash_table_add(seen, name))
			g_hash_table_add(inliner->repeated_values, name);
	}
	g_hash_table_remove_all(seen);
	for_each_graph_node (node, graph)
		if (!g_hash_table_add(seen, (char *)node->name))
			g_hash_table_add(inliner->repeated_nodes, (char *)node->name);
}

static bool reads_defined_values(const struct node *node)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] ? node->in[i]->kind == VALUE_UNDEFINED : node->op == OP_RETURN)
			return false;
	return true;
}

static bool is_well_formed(const struct block *block)
{
	for_each_node (node, block) {
		const struct block *nested;

		if (node->in_cycle || !reads_defined_values(node))
			return false;
		for (uint32_t i = 0; (nested = node_block(node, i)); i++)
			if (!is_well_formed(nested))
				return false;
	}
	return reads_defined_values(&block->ret);
}

static bool is_returned(const struct value *value)
{
	for_each_use (use, value)
		if (use->node->op == OP_RETURN)
			return true;
	return false;
}

/* Whether some result is not the output of a node of its own, and so may need an Identity. */
static bool forwards_values(const struct block *block)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < block->ret.n_in; i++)
		if (!block->ret.in[i]->producer || !g_hash_table_add(seen, block->ret.in[i]))
			return true;
	return false;
}

bool can_inline(const struct rewriter *rw, const struct node *node, const struct block *block)
{
	bool is_call = node->op == OP_CALL;
	uint32_t n_arguments = block_n_arguments(block);

	if (node->n_out > block->ret.n_in || !is_well_formed(block) ||
	    (is_call ? node->n_in > n_arguments : n_arguments > 0))
		return false;
	for (uint32_t i = 0; i < n_arguments; i++)
		if (!node_input(node, i) && is_returned(block->inputs[i]))
			return false;
	return graph_opset(rw->graph, DOMAIN_ONNX) || graph_is_paddle(rw->graph) ||
	       !forwards_values(block);
}

/* A branch's name lives on in its copy, unless something else in the model has it too. */
static const char *name_for(const struct copier *copier, const char *old, GHashTable *repeated,
			    const char *(*free_name)(struct rewriter *, const char *))
{
	if (!copier->function)
		return g_hash_table_contains(repeated, old) ? free_name(copier->rw, old) : old;
	g_autofree char *wish = g_strconcat(copier->prefix, *old == '/' ? "" : "/", old, NULL);

	return free_name(copier->rw, wish);
}

/* An outer value stands for itself. */
static struct value *copy_of(const struct copier *copier, const struct value *old)
{
	gpointer copy;

	return g_hash_table_lookup_extended(copier->copies, old, NULL, &copy) ? copy : (void *)old;
}

static struct value *define_copy(struct copier *copier, const struct value *old,
				 struct block *block)
{
	const struct inliner *inliner = copier->rw->state;
	struct value *value = g_hash_table_lookup(copier->copies, old);

	if (value)
		return value;
	value = graph_new_value(copier->rw->graph, "");
	value->name = name_for(copier, old->name, inliner->repeated_values, rw_value_name);
	value->block = block;
	/* What a function declares of its own values need not hold in every call. */
	if (!copier->function || old->kind == VALUE_INPUT)
		value->declared = old->declared;
	g_hash_table_insert(copier->copies, (void *)old, value);
	return value;
}

static struct value *define_nested(void *copier, const struct value *old, struct block *block)
{
	struct value *value = define_copy(copier, old, block);

	value->kind = old->kind;
	value->tensor = old->tensor;
	return value;
}

static struct value *read_nested(void *copier, const struct value *old,
				 struct block *block G_GNUC_UNUSED)
{
	return copy_of(copier, old);
}

static void append_nested(void *copier, const struct node *old, struct block *block);

/* NULL if it refers to one that neither the call nor the function gives. */
static const struct attr *resolve_attr(void *data, const struct attr *attr)
{
	const struct copier *copier = data;
	const struct function *function = copier->function;

	if (!attr->reference || !function)
		return attr;
	const struct attr *given = node_attr(copier->site, attr->reference);

	return given ? given : function_default(function, attr->reference);
}

/* A detached node for `block`. The uses in it and its blocks are linked when it is inserted. */
static struct node *copy_node(struct copier *copier, const struct node *old, struct block *block)
{
	const struct inliner *inliner = copier->rw->state;
	struct graph *graph = copier->rw->graph;
	const struct op_type *type = old->type;
	struct copying copying = { graph,         copier,       define_nested,         read_nested,
				   append_nested, resolve_attr, .stays_unlinked = true };

	if (!op_type_is_paddle(type))
		type = graph_op_type(graph, type->domain, type->name, type->overload,
				     graph_opset(graph, type->domain));
	struct node *node = graph_new_node(graph, type, "", old->n_in, old->n_out);

	if (*old->name || copier->function)
		node->name = name_for(copier, *old->name ? old->name : old->type->name,
				      inliner->repeated_nodes, rw_node_name);
	node->scope = copier->function || !old->scope ? copier->scope : old->scope;
	node->notes = old->notes;
	for (uint32_t i = 0; i < old->n_in; i++)
		node->in[i] = copy_of(copier, old->in[i]);
	node_copy_attrs(&copying, old, node);
	for (uint32_t i = 0; i < old->n_out; i++)
		node->out[i] = old->out[i] ? define_copy(copier, old->out[i], block) : NULL;
	return node;
}

static void append_nested(void *copier, const struct node *old, struct block *block)
{
	struct node *node = copy_node(copier, old, block);

	block_link_node(block, node, NULL);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!node->out[i])
			continue;
		node->out[i]->kind = VALUE_RESULT;
		node->out[i]->producer = node;
	}
}

/* The arguments stand for the block's inputs, and its nodes produce the site's own outputs. */
static void connect(struct copier *copier, const struct block *block)
{
	const struct node *site = copier->site;
	uint32_t n_arguments = block_n_arguments(block);

	for (uint32_t i = 0; i < n_arguments; i++)
		g_hash_table_insert(copier->copies, block->inputs[i], node_input(site, i));
	for (uint32_t i = 0; i < site->n_out; i++) {
		struct value *result = block->ret.in[i];

		if (site->out[i] && result->producer && result->block == block &&
		    !g_hash_table_contains(copier->copies, result))
			g_hash_table_insert(copier->copies, result, site->out[i]);
	}
}

/* Makes an output of the site, which is gone, stand for a value that has a name of its own. */
static void forward(struct copier *copier, struct value *output, struct value *value)
{
	struct graph *graph = copier->rw->graph;

	if (!value_is_result(output)) {
		rw_replace(copier->rw, output, value);
		return;
	}
	const struct op_type *type = graph_is_paddle(graph)
					     ? paddle_copy_type(graph, value)
					     : graph_op_type(graph, DOMAIN_ONNX, "Identity", "",
							     graph_opset(graph, DOMAIN_ONNX));
	struct node *identity = graph_new_node(graph, type, "", 1, 1);

	identity->in[0] = value;
	identity->out[0] = output;
	identity->scope = copier->scope;
	edit_insert_node(graph, identity, copier->site->block, copier->site->next);
}

void inline_block(struct rewriter *rw, struct node *node, const struct block *block)
{
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) nodes = g_ptr_array_new();
	struct copier copier = { rw, node, node->type->function, .scope = node->scope,
				 .copies = copies };
	struct inliner *inliner = rw->state;

	copier.prefix = *node->name ? node->name : node->type->name;
	if (copier.function && !copier.scope && *copier.prefix != '/')
		copier.scope = graph_scope(rw->graph, copier.prefix);
	if (!copier.function && !inliner->repeated_values)
		find_repeated_names(inliner, rw->graph);
	connect(&copier, block);
	for (uint32_t i = 0; i < block->n_params; i++)
		if (block->params[i]->kind == VALUE_PARAM)
			edit_define(rw->graph,
				    define_copy(&copier, block->params[i], rw->graph->main),
				    VALUE_PARAM, block->params[i]->tensor);
	for_each_node (old, block)
		g_ptr_array_add(nodes, copy_node(&copier, old, node->block));
	edit_remove_node(rw->graph, node);
	for (guint i = 0; i < nodes->len; i++)
		edit_insert_node(rw->graph, nodes->pdata[i], node->block, node->next);
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && node->out[i]->uses && !node->out[i]->producer)
			forward(&copier, node->out[i], copy_of(&copier, block->ret.in[i]));
}

void move_out_block(struct rewriter *rw, struct node *node, struct block *block)
{
	for (uint32_t i = 0; i < block->n_inputs; i++)
		rw_replace(rw, block->inputs[i], node->in[i]);
	while (block->first)
		edit_move_node(rw->graph, block->first, node->block, node);
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i])
			rw_replace(rw, node->out[i], block->ret.in[i]);
	edit_remove_node(rw->graph, node);
}
