#include "ir/expansion/convert.h"

#include "ir/expansion/expansion.h"
#include "ir/graph/assembly.h"
#include "ir/graph/bounds.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/free_name.h"
#include "ir/shapes/declared.h"

enum {
	MAX_STEM = 256 /* bytes of a name that each value of an expansion repeats */
};

typedef struct converter {
	struct shapes *shapes;
	struct graph *onnx;
	GHashTable *copies;    /* by the program's value, or an expansion's */
	GHashTable *names;     /* for claim_free_name */
	GHashTable *constants; /* GBytes of a small tensor -> its param */
	GPtrArray *params;
	GError **err;
	size_t n_expanded;
} Converter;

static void converter_clear(struct converter *converter)
{
	g_clear_pointer(&converter->onnx, graph_free);
	g_hash_table_unref(converter->copies);
	g_hash_table_unref(converter->names);
	g_hash_table_unref(converter->constants);
	g_ptr_array_unref(converter->params);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Converter, converter_clear)

static struct value *new_value(struct converter *converter, const char *wish)
{
	struct value *value = graph_new_value(converter->onnx, "");

	value->name = claim_free_name(&converter->onnx->arena, converter->names,
				      *wish ? wish : "value", '.', 1);
	return value;
}

static struct value *copy_of(struct converter *converter, const struct value *value,
			     const char *wish)
{
	if (!value)
		return NULL;
	if (value->id == PIECE_ID && piece_of(value)->outer)
		value = piece_of(value)->outer;
	struct value *copy = g_hash_table_lookup(converter->copies, value);

	if (!copy) {
		copy = new_value(converter, value->id == PIECE_ID ? wish : value->name);
		g_hash_table_insert(converter->copies, (void *)value, copy);
	}
	return copy;
}

static void define_param(struct converter *converter, struct value *param,
			 const struct tensor *tensor)
{
	param->kind = VALUE_PARAM;
	param->tensor = tensor;
	param->block = converter->onnx->main;
	param->listed = true;
	g_ptr_array_add(converter->params, param);
}

static struct value *shared_constant(struct converter *converter, const struct tensor *tensor)
{
	GByteArray *bytes = g_byte_array_new();

	g_byte_array_append(bytes, (const guint8[]){ tensor->dtype, tensor->rank }, 2);
	g_byte_array_append(bytes, (const void *)tensor->dims, tensor->rank * sizeof(int64_t));
	g_byte_array_append(bytes, tensor->data, tensor->length);
	g_autoptr(GBytes) key = g_byte_array_free_to_bytes(bytes);
	struct value *param = g_hash_table_lookup(converter->constants, key);

	if (!param) {
		param = new_value(converter, "constant");
		define_param(converter, param, tensor);
		g_hash_table_insert(converter->constants, g_steal_pointer(&key), param);
	}
	return param;
}

static const struct op_type *onnx_type(struct converter *converter, enum op op)
{
	return graph_op_type(converter->onnx, DOMAIN_ONNX, op_table[op].name, "", EXPANSION_OPSET);
}

/* As PyTorch's exporter spells it, from which the scope can be read again. */
static char *name_in_scope(const struct converter *converter, const struct node *source,
			   const char *op)
{
	g_autofree char *path = g_strdup(source->scope ? source->scope->path : "");

	return g_strdup_printf("%s%s%s%s_%u", *path ? "/" : "", g_strdelimit(path, ".", '/'),
			       *path ? "/" : "", op, converter->onnx->nodes->len);
}

/* `node` is the source itself, or part of its expansion. */
static struct node *copy_node(struct converter *converter, const struct node *source,
			      const struct node *node, const struct op_type *type)
{
	g_autofree char *name = name_in_scope(converter, source, type->name);
	g_autofree char *wish =
		g_strdup_printf("%.*s/%s", MAX_STEM,
				node_output(source, 0) ? source->out[0]->name : "", type->name);
	struct node *copy = graph_new_node(converter->onnx, type, name, node->n_in, node->n_out);

	copy->attrs = node->attrs;
	copy->n_attrs = node->n_attrs;
	for (uint32_t i = 0; i < node->n_in; i++)
		copy->in[i] = copy_of(converter, node->in[i], wish);
	for (uint32_t i = 0; i < node->n_out; i++)
		copy->out[i] = copy_of(converter, node->out[i], wish);
	return copy;
}

static bool refuse(struct converter *converter, const struct node *node, const char *cause)
{
	if (interrupted)
		return keep_going(converter->err);
	return fail(converter->err, "@%u (%s) cannot be converted: %s", node->id, node->type->name,
		    cause);
}

static bool convert_expanded(struct converter *converter, const struct node *node,
			     struct block *into)
{
	struct expansion expansion;
	g_autoptr(GError) error = NULL;

	if (!node_expand(converter->shapes, node, &converter->onnx->arena, &expansion, &error))
		return refuse(converter, node, error->message);
	if ((converter->n_expanded += expansion.count) > MAX_INLINED_NODES)
		return fail(converter->err, "its ops expand to more nodes than the limit of %d",
			    MAX_INLINED_NODES);
	for (const struct node *part = expansion.first; part; part = part->next) {
		const struct value *output = part->out[0];
		const struct tensor *tensor = value_constant(output);

		if (tensor && piece_of(output)->outer &&
		    !value_is_model_output(piece_of(output)->outer))
			define_param(converter, copy_of(converter, output, ""), tensor);
		else if (tensor && !piece_of(output)->outer)
			g_hash_table_insert(converter->copies, (void *)output,
					    shared_constant(converter, tensor));
		else
			place_node(copy_node(converter, node, part, onnx_type(converter, part->op)),
				   into, NULL);
	}
	return true;
}

static bool convert_block(struct converter *converter, const struct block *block,
			  struct block *into);

/* ONNX wants what a variable holds before its first write to be of the type that it has after. */
static struct value *retyped_if_unset(struct converter *converter, const struct value *value,
				      const struct value *later)
{
	static const int64_t zeros[MAX_RANK];
	const struct fact *fact = value && later && shapes_fact(converter->shapes, value)->is_unset
					  ? shapes_fact(converter->shapes, later)
					  : &fact_unknown;

	if (fact->kind != TYPE_TENSOR || !dtype_bits(fact->dtype))
		return copy_of(converter, value, "");
	return shared_constant(converter, tensor_new(&converter->onnx->arena, fact->dtype,
						     MAX(fact->shape.count, 0), zeros, zeros));
}

static bool convert_owner(struct converter *converter, const struct node *node, struct block *into)
{
	bool is_call = node->op == OP_PRIM_CALL, is_converted = true;
	struct node *copy = copy_node(converter, node, node,
				      is_call ? node->type : onnx_type(converter, node->op));
	struct arena *arena = &converter->onnx->arena;
	struct attr *attrs = arena_new(arena, struct attr, node->n_attrs);

	if (is_call)
		g_hash_table_add(converter->onnx->op_types, (void *)node->type);
	const struct block *rounds = node->op == OP_LOOP ? node_block(node, 0) : NULL;

	for (uint32_t i = 1; rounds && i < node->n_in; i++)
		copy->in[i] =
			retyped_if_unset(converter, node->in[i], node_input(&rounds->ret, i - 1));
	copy->attrs = attrs;
	copy->n_attrs = 0;
	copy->has_blocks = true;
	for (uint32_t i = 0; i < node->n_attrs && is_converted; i++) {
		const struct attr *attr = &node->attrs[i];
		struct block *block = attr_block(attr);

		if (!block && is_call)
			attrs[copy->n_attrs++] = *attr;
		if (!block)
			continue;
		struct block *body = graph_new_block(converter->onnx, copy, NULL);

		body->name = attr->name;
		attrs[copy->n_attrs++] =
			(struct attr){ attr->name, ATTR_BLOCK, .count = 1,
				       .blocks = arena_copy(arena, &body, sizeof(void *)) };
		is_converted = convert_block(converter, block, body);
	}
	place_node(copy, into, NULL);
	return is_converted;
}

static bool convert_node(struct converter *converter, const struct node *node, struct block *into)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && node->in[i]->kind == VALUE_UNDEFINED)
			return refuse(converter, node, "it reads a name that nothing defines");
	if (node->op == OP_EXPANDED)
		return convert_expanded(converter, node, into);
	if (node->op == OP_IF || node->op == OP_LOOP || node->op == OP_PRIM_CALL)
		return convert_owner(converter, node, into);
	return refuse(converter, node, "nndb has no definition of this op");
}

static bool convert_params(struct converter *converter, const struct block *block)
{
	for (uint32_t i = 0; i < block->n_params; i++) {
		const struct value *param = block->params[i];

		if (param->kind != VALUE_PARAM || !param->uses)
			continue;
		if (!tensor_is_readable(param->tensor))
			return fail(converter->err, "the weight %s cannot be read: %s", param->name,
				    param->tensor->defect ? param->tensor->defect
							  : param->tensor->file->unavailable);
		struct tensor *tensor =
			arena_copy(&converter->onnx->arena, param->tensor, sizeof(*tensor));

		tensor->source_dtype = tensor->source_field = 0;
		tensor->n_external = 0;
		tensor->notes = NULL;
		define_param(converter, copy_of(converter, param, ""), tensor);
	}
	return true;
}

static void convert_inputs(struct converter *converter, const struct block *block,
			   struct block *into)
{
	into->inputs = arena_new(&converter->onnx->arena, struct value *, block->n_inputs);
	for (uint32_t i = 0; i < block->n_inputs; i++) {
		if (block->inputs[i]->kind != VALUE_INPUT)
			continue;
		struct value *input = copy_of(converter, block->inputs[i], "");

		input->kind = VALUE_INPUT;
		input->block = into;
		/* The runtime goes by the declared rank of a loop's condition. */
		const struct value *model = !block->owner ? block->inputs[i]
					    : block->owner->op == OP_LOOP && i == 1
						    ? node_input(block->owner, 1)
						    : NULL;

		if (model)
			input->declared = declare_fact(converter->onnx,
						       shapes_fact(converter->shapes, model));
		into->inputs[into->n_inputs++] = input;
	}
}

/* A block's results must be its own, and no two the same. */
static struct value *own_result(struct converter *converter, struct value *value,
				struct block *block)
{
	bool is_own = !block->owner || (value->kind == VALUE_RESULT && value->block == block);

	for_each_use (use, value)
		is_own &= use->node != &block->ret;
	if (is_own)
		return value;
	struct node *copy =
		graph_new_node(converter->onnx, onnx_type(converter, OP_IDENTITY), "", 1, 1);

	copy->in[0] = value;
	copy->out[0] = new_value(converter, value->name);
	place_node(copy, block, NULL);
	return copy->out[0];
}

static bool convert_results(struct converter *converter, const struct block *block,
			    struct block *into)
{
	const struct declaration **declared =
		arena_new(&converter->onnx->arena, const struct declaration *, block->ret.n_in);

	node_allocate_inputs(converter->onnx, &into->ret, block->ret.n_in);
	into->result_declared = declared;
	for (uint32_t i = 0; i < block->ret.n_in; i++) {
		const struct value *result = block->ret.in[i];

		if (!result || result->kind == VALUE_UNDEFINED)
			return fail(converter->err, "nothing defines the result %s",
				    result ? result->name : "of a block");
		const struct value *output = block->owner && block->owner->op == OP_IF
						     ? node_output(block->owner, i)
						     : NULL;

		into->ret.in[i] =
			own_result(converter, retyped_if_unset(converter, result, output), into);
		node_link_input(&into->ret, i);
		if (!block->owner)
			declared[i] = declare_fact(converter->onnx,
						   shapes_fact(converter->shapes, result));
	}
	return true;
}

static bool convert_block(struct converter *converter, const struct block *block,
			  struct block *into)
{
	convert_inputs(converter, block, into);
	if (!convert_params(converter, block))
		return false;
	for_each_node (node, block)
		if (!convert_node(converter, node, into))
			return false;
	return convert_results(converter, block, into);
}

/* Of the versions of one variable, those that the user feeds or fetches keep its name. */
static void name_ports(struct converter *converter, const struct block *main)
{
	for (uint32_t i = 0; i < main->n_inputs; i++)
		copy_of(converter, main->inputs[i], "");
	for (uint32_t i = 0; i < main->ret.n_in; i++)
		copy_of(converter, main->ret.in[i], "");
}

struct graph *graph_convert_to_onnx(const struct graph *graph, struct shapes *shapes, GError **err)
{
	static const struct opset opset = { DOMAIN_ONNX, EXPANSION_OPSET };
	g_auto(Converter) converter = {
		shapes,
		graph_new("onnx"),
		g_hash_table_new(NULL, NULL),
		g_hash_table_new(g_str_hash, g_str_equal),
		g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				      NULL),
		g_ptr_array_new(),
		.err = err,
	};
	struct graph *onnx = converter.onnx;

	onnx->producer = "nndb";
	onnx->format_version = EXPANSION_IR_VERSION;
	onnx->opsets = &opset;
	onnx->n_opsets = 1;
	onnx->main->name = "main";
	name_ports(&converter, graph->main);
	if (!convert_block(&converter, graph->main, onnx->main))
		return NULL;
	onnx->main->n_params = onnx->main->params_room = converter.params->len;
	onnx->main->params = arena_copy(&onnx->arena, converter.params->pdata,
					converter.params->len * sizeof(void *));
	return g_steal_pointer(&converter.onnx);
}
