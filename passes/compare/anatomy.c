#include "passes/compare/anatomy.h"

#include "ir/engines/run.h"
#include "ir/graph/aliases.h"
#include "ir/graph/bounds.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/words.h"
#include "passes/difference.h"

/* Eight-bit integers lose about as much. */
#define QUANTIZED_PRECISION DTYPE_FLOAT8_E4M3FN

/* A list that is appended to, an object or a buffer: it may come to hold anything. */
static bool is_filled_later(const struct anatomy *anatomy, const struct value *value)
{
	const struct aliases *aliases = shapes_aliases(anatomy->shapes);

	return aliases && value && aliases_write(aliases, value) != WRITE_NONE;
}

static bool packs(const struct anatomy *anatomy, const struct node *node)
{
	return node &&
	       (node->op == OP_PRIM_LIST_CONSTRUCT || node->op == OP_PRIM_TUPLE_CONSTRUCT ||
		node->op == OP_PRIM_DICT_CONSTRUCT) &&
	       !is_filled_later(anatomy, node_output(node, 0));
}

static void add_members(const struct anatomy *anatomy, const struct value *value, GPtrArray *values,
			int depth)
{
	value = value ? role_of(anatomy, value)->source : NULL;
	if (!value)
		return;
	const struct node *node = value->producer;

	if (!packs(anatomy, node) || depth > MAX_NESTING ||
	    values->len > anatomy->graph->values->len) {
		g_ptr_array_add(values, (void *)value);
		return;
	}
	uint32_t stride = node->op == OP_PRIM_DICT_CONSTRUCT ? 2 : 1;

	for (uint32_t i = stride - 1; i < node->n_in; i += stride)
		add_members(anatomy, node->in[i], values, depth + 1);
}

static void rename_all(struct anatomy *anatomy, struct value *const *names, uint32_t n_names,
		       struct value *const *sources, uint32_t n_sources)
{
	for (uint32_t i = 0; i < MIN(n_names, n_sources); i++)
		if (names[i] && sources[i])
			role_of(anatomy, names[i])->source = role_of(anatomy, sources[i])->source;
}

static bool is_entered_if(const struct node *node)
{
	return node_is_if(node) && node_block(node, 0) && run_enters(node_block(node, 0));
}

static bool reads_only_shapes(const struct node *node)
{
	return node_traits(node)->family == FAMILY_SHAPE &&
	       (node_traits(node)->shape_only || node_traits(node)->type_only);
}

static void list_reads(const struct anatomy *anatomy, const struct node *node, GPtrArray *reads)
{
	g_autoptr(GPtrArray) direct = g_ptr_array_new();
	const struct block *block;

	if (reads_only_shapes(node))
		return;
	if (!is_entered_if(node))
		node_reads(node, direct);
	else
		g_ptr_array_add(direct, node_input(node, 0));
	for (uint32_t i = 0; is_entered_if(node) && (block = node_block(node, i)); i++)
		for (uint32_t k = 0; k < block->ret.n_in; k++)
			g_ptr_array_add(direct, block->ret.in[k]);
	for (guint i = 0; i < direct->len; i++)
		add_members(anatomy, direct->pdata[i], reads, 0);
}

static enum dtype dtype_of(const struct anatomy *anatomy, const struct value *value)
{
	return shapes_fact(anatomy->shapes, value)->dtype;
}

static bool passes_on(const struct anatomy *anatomy, const struct step *step)
{
	const struct value *result = node_output(step->node, 0);

	if (!result || !step->reads.count)
		return false;
	if (strcmp(step->kind, "cast") != 0)
		return has_word("identity quantize dequantize", step->kind);
	enum dtype from = dtype_of(anatomy, step->reads.at[0]), to = dtype_of(anatomy, result);

	return from && (from == to || (dtype_is_float(from) && dtype_is_float(to)));
}

static bool is_layer(const struct step *step)
{
	if (!step->weights.count || value_constant(step->weights.at[0])->count < 2 ||
	    step->node->has_blocks)
		return false;
	if (!strcmp(step->kind, "gather"))
		return value_constant(step->weights.at[0])->rank > 1;
	return step->data.count &&
	       (node_traits(step->node)->family == FAMILY_LAYER ||
		has_word("conv matmul layernorm groupnorm instancenorm rmsnorm", step->kind));
}

static void sort_reads(struct anatomy *anatomy, struct step *step)
{
	step->data.at = arena_new(&anatomy->arena, const struct value *, step->reads.count);
	step->weights.at = arena_new(&anatomy->arena, const struct value *, step->reads.count);
	for (uint32_t i = 0; i < step->reads.count; i++) {
		const struct role *role = role_of(anatomy, step->reads.at[i]);
		const struct tensor *tensor = role->weight ? value_constant(role->weight) : NULL;

		if (role->holds_data)
			step->data.at[step->data.count++] = step->reads.at[i];
		/* Wider integers are sizes, axes and indices. */
		else if (tensor &&
			 (dtype_is_float(tensor->dtype) ||
			  (dtype_is_integer(tensor->dtype) && dtype_bits(tensor->dtype) <= 8)))
			step->weights.at[step->weights.count++] = role->weight;
		if (role->step)
			step->depth = MAX(step->depth, role->step->depth);
	}
	step->is_layer = is_layer(step);
	step->depth += step->is_layer && has_word("conv matmul", step->kind);
}

static void pass_on(struct anatomy *anatomy, const struct step *step)
{
	const struct value *result = step->node->out[0];
	struct role *from = role_of(anatomy, step->reads.at[0]), *role = role_of(anatomy, result);

	if (step->passes_on || has_word("reshape transpose", step->kind))
		role->weight = from->weight;
	if (!step->passes_on)
		return;
	role->base = from->base;
	if (!strcmp(step->kind, "dequantize") ||
	    (!strcmp(step->kind, "cast") &&
	     dtype_of(anatomy, result) != dtype_of(anatomy, step->reads.at[0])))
		role_of(anatomy, role->base)->rounded =
			g_slist_prepend(role_of(anatomy, role->base)->rounded, (void *)result);
}

static void give_roles(struct anatomy *anatomy, struct step *step)
{
	const struct node *node = step->node;
	bool quantizes =
		node_traits(node)->family == FAMILY_QUANTIZATION ||
		has_word("quantize dequantize", step->kind) ||
		g_str_has_prefix(node->type->name, "quantized::") ||
		(step->is_layer && !dtype_is_float(value_constant(step->weights.at[0])->dtype));
	enum dtype precision = quantizes ? QUANTIZED_PRECISION : DTYPE_UNKNOWN;

	for (uint32_t i = 0; i < step->reads.count; i++)
		precision =
			dtype_coarser(precision, role_of(anatomy, step->reads.at[i])->precision);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!node->out[i])
			continue;
		struct role *role = role_of(anatomy, node->out[i]);

		role->step = step;
		role->holds_data = step->data.count || is_filled_later(anatomy, node->out[i]);
		role->precision = dtype_coarser(precision, dtype_of(anatomy, node->out[i]));
	}
	if (node_output(node, 0) && step->reads.count)
		pass_on(anatomy, step);
	for (uint32_t i = 0; i < step->data.count && !step->passes_on; i++) {
		struct role *base = role_of(anatomy, base_of(anatomy, step->data.at[i]));

		if (!base->readers || base->readers->data != step)
			base->readers = g_slist_prepend(base->readers, step);
	}
}

static void add_step(struct anatomy *anatomy, const struct node *node, GHashTable *kinds)
{
	struct step *step = arena_new(&anatomy->arena, struct step, 1);
	g_autoptr(GPtrArray) reads = g_ptr_array_new();

	list_reads(anatomy, node, reads);
	if (!g_hash_table_contains(kinds, node->type))
		g_hash_table_insert(kinds, (void *)node->type, (void *)node_kind(node));
	*step = (struct step){ node,
			       g_hash_table_lookup(kinds, node->type),
			       { reads->len, arena_copy(&anatomy->arena, reads->pdata,
							reads->len * sizeof(void *)) } };
	step->passes_on = passes_on(anatomy, step);
	sort_reads(anatomy, step);
	give_roles(anatomy, step);
	g_ptr_array_add(anatomy->steps, step);
}

static const struct node *unpacked(const struct anatomy *anatomy, const struct node *node)
{
	const struct node *whole = node->op == OP_PRIM_TUPLE_UNPACK && node_input(node, 0)
					   ? role_of(anatomy, node->in[0])->source->producer
					   : NULL;

	return whole && whole->op == OP_PRIM_TUPLE_CONSTRUCT ? whole : NULL;
}

static void add_block(struct anatomy *anatomy, const struct block *block, GHashTable *kinds)
{
	for_each_node (node, block) {
		const struct block *inner = node_block(node, 0);
		const struct node *whole = unpacked(anatomy, node);

		if (node->op == OP_PRIM_CALL && inner) {
			rename_all(anatomy, inner->inputs, inner->n_inputs, node->in, node->n_in);
			add_block(anatomy, inner, kinds);
			rename_all(anatomy, node->out, node->n_out, inner->ret.in, inner->ret.n_in);
		} else if (whole) {
			rename_all(anatomy, node->out, node->n_out, whole->in, whole->n_in);
		} else if (!packs(anatomy, node) &&
			   !(node_output(node, 0) && value_constant(node->out[0]))) {
			for (uint32_t i = 0; is_entered_if(node) && (inner = node_block(node, i));
			     i++)
				add_block(anatomy, inner, kinds);
			add_step(anatomy, node, kinds);
		}
	}
}

struct anatomy *anatomy_new(const struct graph *graph, struct shapes *shapes)
{
	struct anatomy *anatomy = g_new(struct anatomy, 1);
	g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);

	*anatomy = (struct anatomy){ .graph = graph,
				     .shapes = shapes,
				     .steps = g_ptr_array_new(),
				     .outputs = g_ptr_array_new(),
				     .roles = g_new(struct role, graph->values->len) };
	for (uint32_t id = 0; id < graph->values->len; id++) {
		const struct value *value = graph_value(graph, id);
		const struct tensor *tensor = value_is_live(value) ? value_constant(value) : NULL;
		bool is_input = value_is_model_input(value);

		anatomy->roles[id] = (struct role){ value, value, tensor ? value : NULL,
						    .precision = is_input ? dtype_of(anatomy, value)
								 : tensor ? tensor->dtype
									  : DTYPE_UNKNOWN,
						    .holds_data = is_input };
	}
	add_block(anatomy, graph->main, kinds);
	for (uint32_t i = 0; i < graph->main->ret.n_in; i++)
		add_members(anatomy, graph->main->ret.in[i], anatomy->outputs, 0);
	for (guint i = 0; i < anatomy->outputs->len; i++) {
		role_of(anatomy, anatomy->outputs->pdata[i])->is_output = true;
		role_of(anatomy, base_of(anatomy, anatomy->outputs->pdata[i]))->leaves = true;
	}
	for (uint32_t id = 0; id < graph->values->len; id++) {
		anatomy->roles[id].readers = g_slist_reverse(anatomy->roles[id].readers);
		anatomy->roles[id].rounded = g_slist_reverse(anatomy->roles[id].rounded);
	}
	return anatomy;
}

void anatomy_free(struct anatomy *anatomy)
{
	for (uint32_t id = 0; id < anatomy->graph->values->len; id++) {
		g_slist_free(anatomy->roles[id].readers);
		g_slist_free(anatomy->roles[id].rounded);
	}
	g_free(anatomy->roles);
	g_ptr_array_unref(anatomy->outputs);
	g_ptr_array_unref(anatomy->steps);
	arena_clear(&anatomy->arena);
	g_free(anatomy);
}
