/* The questions that a rewrite asks, and the names and attributes that it makes. */
#include "passes/rewriter.h"

#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "ir/graph/free_name.h"
#include "ir/graph/paddle_nodes.h"

struct rewriter rewriter_open(struct graph *graph)
{
	return (struct rewriter){ graph, .shapes = shapes_new_for_rewrites(graph) };
}

void rewriter_clear(struct rewriter *rw)
{
	g_clear_pointer(&rw->value_names, g_hash_table_unref);
	g_clear_pointer(&rw->node_names, g_hash_table_unref);
	g_clear_pointer(&rw->nested_facts, g_hash_table_unref);
	g_clear_pointer(&rw->failed, g_free);
	g_clear_pointer(&rw->shapes, shapes_free);
	g_clear_error(&rw->error);
}

const char *rw_fail(struct rewriter *rw, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	if (!rw->error)
		error_set(&rw->error, "%s", message);
	return NULL;
}

static void keep_fact(struct rewriter *rw, const struct value *value)
{
	if (value)
		g_hash_table_insert(rw->nested_facts, (gpointer)value,
				    (gpointer)shapes_fact(rw->shapes, value));
}

static void keep_nested_facts(struct rewriter *rw, const struct node *owner)
{
	const struct block *block;

	for (uint32_t i = 0; (block = node_block(owner, i)); i++) {
		for (uint32_t k = 0; k < block->n_inputs; k++)
			keep_fact(rw, block->inputs[k]);
		for_each_node (node, block) {
			for (uint32_t k = 0; k < node->n_out; k++)
				keep_fact(rw, node->out[k]);
			keep_nested_facts(rw, node);
		}
	}
}

/* Inference takes a node with all its blocks at once, which is too much to repeat for each edit. */
const struct fact *rw_fact(struct rewriter *rw, const struct value *value)
{
	if (!value)
		return &fact_unknown;
	if (!value->block || !value->block->owner || value->kind == VALUE_PARAM)
		return shapes_fact(rw->shapes, value);
	const struct node *top = node_within(value->block->owner, rw->graph->main);

	if (top && top != rw->nested_in) {
		g_clear_pointer(&rw->nested_facts, g_hash_table_unref);
		rw->nested_facts = g_hash_table_new(NULL, NULL);
		rw->nested_in = top;
		keep_nested_facts(rw, top);
	}
	const struct fact *fact = top ? g_hash_table_lookup(rw->nested_facts, value) : NULL;

	return fact ? fact : &fact_unknown;
}

bool rw_is_sound(const struct rewriter *rw, const struct node *node)
{
	const struct op_traits *traits = node_traits(node);

	if (node->in_cycle || (rw->failed && bitset_has(rw->failed, node->id)) ||
	    node->n_in < traits->inputs.min || node->n_in > traits->inputs.max ||
	    node->n_out > traits->outputs.max || (traits->outputs.min && !node_output(node, 0)))
		return false;
	for (uint32_t i = 0; i < traits->inputs.min && !node->has_blocks; i++)
		if (!node->in[i])
			return false;
	return true;
}

struct node *rw_producer(const struct rewriter *rw, const struct value *value, enum op op)
{
	struct node *node = value ? value->producer : NULL;

	return node && node->op == op && rw_is_sound(rw, node) ? node : NULL;
}

static const struct tensor *tensor_of_attr(struct rewriter *rw, const struct attr *attr)
{
	int64_t count = attr->count;

	if (attr->kind == ATTR_INT && g_str_has_prefix(attr->name, "value_int"))
		return tensor_new(&rw->graph->arena, DTYPE_INT64, attr->is_list, &count,
				  attr->ints);
	if (attr->kind == ATTR_FLOAT && g_str_has_prefix(attr->name, "value_float"))
		return tensor_new(&rw->graph->arena, DTYPE_FLOAT32, attr->is_list, &count,
				  attr->floats);
	if (attr->kind != ATTR_STRING || !g_str_has_prefix(attr->name, "value_string"))
		return NULL;
	struct tensor *tensor =
		tensor_new(&rw->graph->arena, DTYPE_STRING, attr->is_list, &count, NULL);

	tensor->storage = STORED_AS_STRINGS;
	tensor->strings = attr->strings;
	tensor->length = count;
	return tensor;
}

const struct tensor *rw_constant(struct rewriter *rw, const struct value *value)
{
	const struct tensor *tensor = value ? value_constant(value) : NULL;
	const struct node *node = rw_producer(rw, value, OP_CONSTANT);

	if (!tensor && node && node->n_attrs == 1 && !node->attrs->reference)
		tensor = tensor_of_attr(rw, node->attrs);
	return tensor && tensor_is_readable(tensor) ? tensor : NULL;
}

const struct tensor *rw_filling(struct rewriter *rw, const struct node *fill)
{
	const struct attr *attr = node_attr(fill, "value");

	if (!attr)
		return tensor_new(&rw->graph->arena, DTYPE_FLOAT32, 1, &(int64_t){ 1 },
				  &(float){ 0 });
	return attr->kind == ATTR_TENSOR && attr->count == 1 && attr->tensors[0]->count == 1
		       ? attr->tensors[0]
		       : NULL;
}

bool rw_known_condition(struct rewriter *rw, const struct value *value, bool *holds)
{
	const struct fact *fact = rw_fact(rw, value);

	if (fact->dtype != DTYPE_BOOL || fact->n_contents != 1 || !fact_is_constant(fact))
		return false;
	*holds = fact->contents[0].dim;
	return true;
}

GBytes *rw_read(struct rewriter *rw, const struct tensor *tensor)
{
	return tensor_read(tensor, rw->error ? NULL : &rw->error);
}

bool value_is_result(const struct value *value)
{
	const struct node *ret = value->uses ? &value->block->ret : NULL;
	const struct use *use = value->uses;

	/* Either list tells, and either may be long, so the shorter one ends the search. */
	for (uint32_t i = 0; use && i < ret->n_in; i++, use = use->next)
		if (ret->in[i] == value || use->node == ret)
			return true;
	return false;
}

bool value_is_block_input(const struct value *value)
{
	for (uint32_t i = 0; value->block->owner && i < value->block->n_inputs; i++)
		if (value->block->inputs[i] == value)
			return true;
	return false;
}

bool node_is_unused(const struct node *node)
{
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && node->out[i]->uses)
			return false;
	return true;
}

bool rw_may_remove(const struct rewriter *rw, const struct node *node)
{
	return (rw->needed && node->id < rw->needed->size && !node->block->function &&
		!bitset_has(rw->needed, node->id)) ||
	       !(node_has_effects(node) || node_is_paddle_effect(node));
}

static const void *keep(struct rewriter *rw, const void *data, size_t size)
{
	return arena_copy(&rw->graph->arena, data, size);
}

struct attr rw_attr_int(struct rewriter *rw, const char *name, int64_t number)
{
	return (struct attr){ name, ATTR_INT, false, 1, .ints = keep(rw, &number, sizeof(number)) };
}

struct attr rw_attr_ints(struct rewriter *rw, const char *name, const int64_t *numbers,
			 uint32_t count)
{
	return (struct attr){ name, ATTR_INT, true, count,
			      .ints = keep(rw, numbers, count * sizeof(*numbers)) };
}

struct attr rw_attr_float(struct rewriter *rw, const char *name, float number)
{
	return (struct attr){ name, ATTR_FLOAT, false, 1,
			      .floats = keep(rw, &number, sizeof(number)) };
}

struct attr rw_attr_string(struct rewriter *rw, const char *name, const char *text)
{
	struct blob blob = { keep(rw, text, strlen(text)), strlen(text) };

	return (struct attr){ name, ATTR_STRING, false, 1,
			      .strings = keep(rw, &blob, sizeof(blob)) };
}

struct attr rw_attr_literal(struct rewriter *rw, const char *name, const struct literal *literal)
{
	struct literal copy = literal_copy(&rw->graph->arena, literal);

	return (struct attr){ name, ATTR_LITERAL, false, 1,
			      .literal = keep(rw, &copy, sizeof(copy)) };
}

struct attr rw_attr_tensor(struct rewriter *rw, const char *name, const struct tensor *tensor)
{
	return (struct attr){ name, ATTR_TENSOR, false, 1,
			      .tensors = keep(rw, &tensor, sizeof(tensor)) };
}

struct tensor *rw_new_tensor(struct rewriter *rw, enum dtype dtype, int rank, const int64_t *dims,
			     void **data)
{
	enum {
		SMALL_TENSOR = 4096
	};
	struct tensor *tensor = tensor_new(&rw->graph->arena, DTYPE_UNKNOWN, rank, dims, NULL);

	tensor->source_dtype = tensor->dtype = dtype;
	tensor->length = dtype_bytes(dtype, tensor->count);
	if (tensor->length <= SMALL_TENSOR)
		*data = arena_alloc(&rw->graph->arena, tensor->length + 1);
	else if ((*data = g_try_malloc0(tensor->length)))
		g_ptr_array_add(rw->graph->buffers, *data);
	else
		rw_fail(rw, "not enough memory for a tensor of %" G_GUINT64_FORMAT " bytes",
			tensor->length);
	tensor->data = *data;
	return *data ? tensor : NULL;
}

struct tensor *rw_copy_tensor(struct rewriter *rw, enum dtype dtype, int rank, const int64_t *dims,
			      const void *elements)
{
	void *data;
	struct tensor *tensor = rw_new_tensor(rw, dtype, rank, dims, &data);

	if (tensor && tensor->length)
		memcpy(data, elements, tensor->length);
	return tensor;
}

/* Only names now in the model count, so what an undone command made has no bearing on a new one. */
static void collect_names(struct rewriter *rw)
{
	rw->value_names = g_hash_table_new(g_str_hash, g_str_equal);
	rw->node_names = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint id = 0; id < rw->graph->values->len; id++)
		if (value_is_live(graph_value(rw->graph, id)))
			g_hash_table_insert(rw->value_names,
					    (char *)graph_value(rw->graph, id)->name, NULL);
	for_each_graph_node (node, rw->graph)
		g_hash_table_insert(rw->node_names, (char *)node->name, NULL);
}

const char *rw_value_name(struct rewriter *rw, const char *wish)
{
	if (!rw->value_names)
		collect_names(rw);
	return claim_free_name(&rw->graph->arena, rw->value_names, wish, '_', 1);
}

const char *rw_node_name(struct rewriter *rw, const char *wish)
{
	if (!rw->node_names)
		collect_names(rw);
	return claim_free_name(&rw->graph->arena, rw->node_names, wish, '_', 1);
}
