/*
 * PyTorch's ops take their type from their operands, so converting what is stored, what is fed and
 * the types that the code names converts the whole model. No part of that is valid without the
 * rest.
 */
#include "ir/graph/bounds.h"
#include "ir/graph/torch_codes.h"
#include "passes/rewrites/recast.h"
#include "passes/rewrites/torch_edits.h"

static bool is_half(enum dtype dtype)
{
	return dtype_is_recast(dtype, DTYPE_FLOAT32);
}

static bool names_half(const struct literal *literal)
{
	return literal && literal->kind == LITERAL_INT &&
	       is_half(dtype_from_torch(literal->integer));
}

static bool widen_leaf(struct rewriter *rw, struct literal *leaf)
{
	const struct tensor *wide = leaf->kind == LITERAL_TENSOR && is_half(leaf->tensor->dtype)
					    ? recast_tensor(rw, leaf->tensor, DTYPE_FLOAT32)
					    : NULL;

	if (wide)
		leaf->tensor = wide;
	return wide;
}

/* The same type if nothing in it is half. */
static const struct type *widen_type(struct rewriter *rw, const struct type *old, int depth)
{
	if (!old || depth > 2 * MAX_NESTING)
		return old;
	struct arena *arena = &rw->graph->arena;
	struct type new = *old;
	g_autofree const struct type **members = g_new(const struct type *, old->n_members + 1);
	g_autofree struct given_sample *samples = g_new(struct given_sample, old->n_samples + 1);

	new.dtype = is_half(old->dtype) ? DTYPE_FLOAT32 : old->dtype;
	new.element = widen_type(rw, old->element, depth + 1);
	new.fallback = old->fallback ? rw_map_literal(rw, old->fallback, widen_leaf) : NULL;
	bool changed = new.dtype != old->dtype || new.element != old->element ||
		       new.fallback != old->fallback;

	for (uint32_t i = 0; i < old->n_members; i++) {
		members[i] = widen_type(rw, old->members[i], depth + 1);
		changed |= members[i] != old->members[i];
	}
	for (uint32_t i = 0; i < old->n_samples; i++) {
		const struct given_sample *sample = &old->samples[i];

		samples[i].type = widen_type(rw, sample->type, depth + 1);
		samples[i].data =
			sample->data ? recast_tensor(rw, sample->data, DTYPE_FLOAT32) : NULL;
		changed |= samples[i].type != sample->type || samples[i].data != sample->data;
	}
	if (!changed)
		return old;
	if (old->members)
		new.members = arena_copy(arena, members, old->n_members * sizeof(struct type *));
	new.samples = arena_copy(arena, samples, old->n_samples * sizeof(*samples));
	return arena_copy(arena, &new, sizeof(new));
}

static const struct declaration *widen_declaration(struct rewriter *rw,
						   const struct declaration *old)
{
	const struct type *type = old ? widen_type(rw, old->type, 0) : NULL;

	if (!old || type == old->type)
		return old;
	struct declaration *new = arena_copy(&rw->graph->arena, old, sizeof(*old));

	new->type = type;
	return new;
}

static void widen_values(struct rewriter *rw, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count && !rw->error; i++) {
		struct value *value = values[i];

		if (!value || value->kind == VALUE_DETACHED)
			continue;
		const struct declaration *declared = widen_declaration(rw, value->declared);
		const struct tensor *wide =
			value->tensor ? recast_tensor(rw, value->tensor, DTYPE_FLOAT32) : NULL;

		if (declared != value->declared)
			edit_declare(rw->graph, value, declared);
		if (wide && wide != value->tensor)
			edit_define(rw->graph, value, VALUE_PARAM, wide);
	}
}

static void widen_results(struct rewriter *rw, struct block *block)
{
	struct arena *arena = &rw->graph->arena;
	uint32_t count = block->result_declared ? block->ret.n_in : 0;
	const struct declaration **declared = arena_new(arena, const struct declaration *, count);
	bool changed = false;

	for (uint32_t i = 0; i < count; i++) {
		declared[i] = widen_declaration(rw, block->result_declared[i]);
		changed |= declared[i] != block->result_declared[i];
	}
	if (changed)
		edit_set_results(rw->graph, block,
				 arena_copy(arena, block->ret.in, count * sizeof(struct value *)),
				 declared, count);
}

static void widen_casts(struct rewriter *rw, struct node *node)
{
	struct literal wide = literal_int(dtype_to_torch(DTYPE_FLOAT32));

	for (uint32_t i = 0; node->type->arguments && i < torch_positional_count(node); i++) {
		g_autofree char *name = positional_name(node, i);

		if (code_kind_of(name) == CODE_DTYPE &&
		    names_half(value_literal(node->in[i], rw->state)))
			rw_set_argument(rw, node, i, "", wide, "int");
	}
	for (uint32_t i = 0; i < node->n_attrs; i++) {
		const struct attr *attr = &node->attrs[i];

		if (attr->kind == ATTR_LITERAL && g_str_has_suffix(attr->name, "dtype") &&
		    names_half(attr->literal))
			rw_set_attr(rw, node, rw_attr_literal(rw, attr->name, &wide));
	}
}

static void widen_block(struct rewriter *rw, struct block *block)
{
	widen_values(rw, block->inputs, block->n_inputs);
	widen_values(rw, block->params, block->n_params);
	for_each_node (node, block) {
		for (uint32_t i = 0; node_block(node, i); i++)
			widen_block(rw, node_block(node, i));
		if (node->op == OP_CALL)
			widen_block(rw, node->type->function->body);
		widen_casts(rw, node);
		rw_map_literals(rw, node, widen_leaf);
		widen_values(rw, node->out, node->n_out);
	}
	widen_results(rw, block);
}

static bool has_half_weights(const struct block *main)
{
	for (uint32_t i = 0; i < main->n_params; i++)
		if (main->params[i]->kind == VALUE_PARAM && is_half(main->params[i]->tensor->dtype))
			return true;
	return false;
}

/* A model without such weights means the casts that it has. */
static const char *half_to_float(struct rewriter *rw)
{
	if (!graph_is_torch(rw->graph) || !has_half_weights(rw->graph->main))
		return NULL;
	g_autoptr(GHashTable) assigned = torch_assigned_paths(rw->graph);

	rw->state = assigned;
	widen_block(rw, rw->graph->main);
	rw->state = NULL;
	return "half weights become float, with the inputs and casts that go with them";
}

const struct pass pass_half_to_float = {
	.name = "half-to-float",
	.summary = "convert a PyTorch model with half or bfloat16 weights to float",
	.changes_outputs = true,
	.rewrite_model = half_to_float,
};
