#include "ir/graph/graph.h"

#include "ir/graph/bounds.h"
#include "ir/graph/paddle_nodes.h"
#include "ir/graph/torch.h"

static bool is_onnx_domain(const char *domain)
{
	return !*domain || !strcmp(domain, "ai.onnx");
}

int opset_version(const struct opset *opsets, uint32_t count, const char *domain)
{
	int64_t version = 0;

	/* The specification binds a node to the highest version that is imported. */
	for (uint32_t i = 0; i < count; i++)
		if (is_onnx_domain(domain) ? is_onnx_domain(opsets[i].domain)
					   : !strcmp(opsets[i].domain, domain))
			version = MAX(version, opsets[i].version);
	return (int)MIN(version, G_MAXINT);
}

int graph_opset(const struct graph *graph, const char *domain)
{
	return opset_version(graph->opsets, graph->n_opsets, domain);
}

bool values_all_given(struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (!values[i])
			return false;
	return true;
}

const struct attr *attrs_find(const struct attr *attrs, uint32_t count, const char *name)
{
	for (uint32_t i = 0; i < count; i++)
		if (!strcmp(attrs[i].name, name))
			return &attrs[i];
	return NULL;
}

static bool is_single(const struct attr *attr, enum attr_kind kind)
{
	return attr && attr->kind == kind && attr->count == 1 && !attr->is_list;
}

int64_t attr_int(const struct attr *attr, int64_t fallback)
{
	return is_single(attr, ATTR_INT) ? attr->ints[0] : fallback;
}

double attr_float(const struct attr *attr, double fallback)
{
	return is_single(attr, ATTR_FLOAT) ? attr->floats[0] : fallback;
}

const char *attr_string(const struct attr *attr, const char *fallback)
{
	return is_single(attr, ATTR_STRING) ? attr->strings[0].data : fallback;
}

struct block *attr_block(const struct attr *attr)
{
	return is_single(attr, ATTR_BLOCK) ? attr->blocks[0] : NULL;
}

struct block *node_block(const struct node *node, uint32_t index)
{
	for (uint32_t i = 0; node->has_blocks && i < node->n_attrs; i++) {
		const struct attr *attr = &node->attrs[i];

		if (attr->kind != ATTR_BLOCK)
			continue;
		if (index < attr->count)
			return attr->blocks[index];
		index -= attr->count;
	}
	return NULL;
}

uint32_t block_n_arguments(const struct block *block)
{
	uint32_t count = block->n_inputs;

	while (count && block->inputs[count - 1]->kind == VALUE_PARAM)
		count--;
	return count;
}

/* The first node of the owner's blocks that come after `after`, or of all if that is NULL. */
static struct node *first_nested(const struct node *owner, const struct block *after)
{
	const struct block *block;

	for (uint32_t i = 0; (block = node_block(owner, i)); i++) {
		if (!after && block->first)
			return block->first;
		if (block == after)
			after = NULL;
	}
	return NULL;
}

struct node *node_following(const struct node *node)
{
	struct node *nested = node->has_blocks ? first_nested(node, NULL) : NULL;

	while (!nested && !node->next && node->block->owner) {
		nested = first_nested(node->block->owner, node->block);
		node = node->block->owner;
	}
	return nested ? nested : node->next;
}

bool graph_has_op(const struct graph *graph, enum op op)
{
	for_each_graph_node (node, graph)
		if (node->op == op)
			return true;
	return false;
}

static void list_block_values(const struct block *block, GPtrArray *values)
{
	for (uint32_t i = 0; i < block->n_inputs; i++)
		if (block->inputs[i]->kind == VALUE_INPUT)
			g_ptr_array_add(values, block->inputs[i]);
	for (uint32_t i = 0; i < block->n_params; i++)
		if (block->params[i]->kind == VALUE_PARAM)
			g_ptr_array_add(values, block->params[i]);
	for_each_node (node, block) {
		const struct block *nested;

		for (uint32_t i = 0; (nested = node_block(node, i)); i++)
			list_block_values(nested, values);
		for (uint32_t i = 0; i < node->n_out; i++)
			if (node->out[i])
				g_ptr_array_add(values, node->out[i]);
	}
}

GPtrArray *graph_list_values(const struct graph *graph)
{
	GPtrArray *values = g_ptr_array_sized_new(graph->values->len);

	list_block_values(graph->main, values);
	for (guint id = 0; id < graph->values->len; id++) {
		struct value *value = graph_value(graph, id);

		if (value->kind == VALUE_UNDEFINED && value_is_live(value))
			g_ptr_array_add(values, value);
	}
	return values;
}

struct node *node_within(const struct node *node, const struct block *block)
{
	while (node && node->block != block)
		node = node->block->owner;
	return (struct node *)node;
}

bool node_is_live(const struct node *node)
{
	for (; node; node = node->block->owner)
		if (!node->attached || node->block->function)
			return false;
	return true;
}

/* Dropout is random only while training: by `is_test` before opset 7, by an input from 12 on. */
static bool dropout_is_training(const struct node *node)
{
	const struct value *mode = node_input(node, 2);
	const struct tensor *flag = mode ? value_constant(mode) : NULL;
	g_autoptr(GBytes) bytes = flag && flag->count == 1 ? tensor_read(flag, NULL) : NULL;

	if (!mode)
		return node->type->opset < 7 && !attr_int(node_attr(node, "is_test"), 0);
	return !bytes || *(const char *)g_bytes_get_data(bytes, NULL);
}

static bool is_random(const struct node *node, GHashTable *seen, int depth);

static bool block_is_random(const struct block *block, GHashTable *seen, int depth)
{
	if (depth > MAX_NESTING)
		return true;
	if (!g_hash_table_add(seen, (gpointer)block))
		return false;
	for_each_node (node, block)
		if (is_random(node, seen, depth + 1))
			return true;
	return false;
}

static bool is_random(const struct node *node, GHashTable *seen, int depth)
{
	const struct block *block;

	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		if (block_is_random(block, seen, depth))
			return true;
	if (node->op == OP_CALL)
		return block_is_random(node->type->function->body, seen, depth);
	if (node->op == OP_DROPOUT)
		return dropout_is_training(node);
	return node_traits(node)->random || torch_may_drop_out(node) || paddle_drops_out(node);
}

bool node_is_random(const struct node *node)
{
	bool nests = node->has_blocks || node->op == OP_CALL;
	g_autoptr(GHashTable) seen = nests ? g_hash_table_new(NULL, NULL) : NULL;

	return is_random(node, seen, 0);
}

bool value_is_live(const struct value *value)
{
	if (value->kind == VALUE_DETACHED || (value->kind == VALUE_UNDEFINED && !value->uses))
		return false;
	return !value->block->function && node_is_live(value->block->owner);
}

bool value_is_model_input(const struct value *value)
{
	return value->kind == VALUE_INPUT && !value->block->owner && !value->block->function;
}

bool value_is_model_output(const struct value *value)
{
	if (!value->block || value->block->owner || value->block->function)
		return false;
	for_each_use (use, value)
		if (use->node == &value->block->ret)
			return true;
	return false;
}

const struct tensor *value_constant(const struct value *value)
{
	const struct node *node = value->producer;

	if (!node)
		return value->tensor;
	if (node->op != OP_CONSTANT || node->n_attrs != 1)
		return NULL;
	return is_single(node->attrs, ATTR_TENSOR) ? node->attrs->tensors[0] : NULL;
}

bool scope_is_within(const struct scope *scope, const struct scope *outer)
{
	while (scope && scope != outer)
		scope = scope->parent;
	return scope == outer;
}

void scope_path_from_name(GString *path, const char *name, const char *end)
{
	const char *previous = "";
	size_t previous_size = 0;

	while (name < end) {
		size_t size = strcspn(name, "/"), repeated = 0;

		if (previous_size && size > previous_size + 1 && name[previous_size] == '.' &&
		    !memcmp(name, previous, previous_size))
			repeated = previous_size + 1;
		if (size && path->len)
			g_string_append_c(path, '.');
		g_string_append_len(path, name + repeated, size - repeated);
		previous = name;
		previous_size = size;
		name += size + 1;
	}
}
