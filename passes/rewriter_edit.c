/* The edits that a rewrite makes. */
#include "ir/graph/effects.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/paddle.h"
#include "passes/paddle_edits.h"
#include "passes/rewriter.h"

/* Before version 4 of ONNX's format, a stored tensor had to be an input of its block. */
enum {
	FIRST_FREE_PARAMS = 4
};

static char *name_after(const struct node *node, const char *role)
{
	const struct value *output = node ? node_output(node, 0) : NULL;

	if (node && *node->name)
		return g_strdup_printf("%s_%s", node->name, role);
	return output ? g_strdup_printf("%s_%s", output->name, role) : g_strdup(role);
}

static struct value *new_value(struct rewriter *rw, const char *role)
{
	g_autofree char *wish = name_after(rw->at, role);
	const char *name = rw_value_name(rw, wish);
	struct value *value = graph_new_value(rw->graph, "");

	value->name = name;
	return value;
}

struct value *rw_add_constant(struct rewriter *rw, const char *role, const struct tensor *tensor)
{
	struct value *value = new_value(rw, role);

	value->block = rw->graph->main;
	edit_define(rw->graph, value, VALUE_PARAM, tensor);
	return value;
}

struct value *rw_add_ints(struct rewriter *rw, const char *role, const int64_t *numbers,
			  uint32_t count)
{
	return rw_add_constant(
		rw, role,
		tensor_new(&rw->graph->arena, DTYPE_INT64, 1, &(int64_t){ count }, numbers));
}

static const struct op_type *type_for(struct graph *graph, struct new_node spec)
{
	const struct op_traits *traits = &op_table[spec.op];

	if (spec.type)
		return spec.type;
	if (graph_is_paddle(graph) && spec.op == OP_IDENTITY)
		return paddle_copy_type(graph, spec.inputs.at[0]);
	if (graph_is_paddle(graph) && spec.heir_of && spec.heir_of->op == spec.op)
		return spec.heir_of->type;
	return graph_op_type(graph, traits->domain, traits->name, "",
			     graph_is_torch(graph) ? 1 : graph_opset(graph, traits->domain));
}

static struct node *new_node(struct rewriter *rw, struct new_node spec, uint32_t n_out)
{
	struct graph *graph = rw->graph;
	const struct op_type *type = type_for(graph, spec);

	while (spec.inputs.count && !spec.inputs.at[spec.inputs.count - 1])
		spec.inputs.count--;
	struct node *node = graph_new_node(graph, type, "", spec.inputs.count, n_out);

	for (uint32_t i = 0; i < node->n_in; i++)
		node->in[i] = spec.inputs.at[i];
	node->attrs =
		arena_copy(&graph->arena, spec.attrs.at, spec.attrs.count * sizeof(struct attr));
	node->n_attrs = spec.attrs.count;
	for (uint32_t i = 0; i < node->n_attrs; i++)
		node->has_blocks |= node->attrs[i].kind == ATTR_BLOCK && node->attrs[i].count;
	node->scope = rw->at ? rw->at->scope : NULL;
	if (spec.heir_of) {
		node->name = spec.heir_of->name;
		node->scope = spec.heir_of->scope;
		node->notes = spec.heir_of->notes;
	} else if (!graph_is_paddle(graph)) {
		g_autofree char *wish = name_after(rw->at, type->name);

		node->name = rw_node_name(rw, wish);
	}
	return node;
}

struct value *rw_add_node(struct rewriter *rw, struct new_node spec)
{
	struct node *node = new_node(rw, spec, 1);
	g_autofree char *role = g_strconcat(node->type->name, "_output", NULL);

	node->out[0] = new_value(rw, role);
	edit_insert_node(rw->graph, node, rw->at ? rw->at->block : rw->graph->main, rw->at);
	return node->out[0];
}

struct node *rw_replace_node(struct rewriter *rw, struct node *old, uint32_t n_out,
			     struct new_node spec)
{
	g_assert(n_out <= old->n_out);
	return rw_replace_node_as(rw, old, (struct value_list){ n_out, old->out }, spec);
}

struct node *rw_replace_node_as(struct rewriter *rw, struct node *old, struct value_list outputs,
				struct new_node spec)
{
	spec.heir_of = spec.heir_of ? spec.heir_of : old;
	struct node *node = new_node(rw, spec, outputs.count);

	for (uint32_t i = 0; i < outputs.count; i++)
		node->out[i] = outputs.at[i];
	edit_remove_node(rw->graph, old);
	edit_insert_node(rw->graph, node, old->block, old->next);
	if (rw->at == old)
		rw->at = node;
	return node;
}

/* Runtimes expect the results of a nested block to come from its nodes. */
static bool can_be_param(const struct rewriter *rw, const struct value *value)
{
	return !value->block->owner ||
	       (rw->graph->format_version >= FIRST_FREE_PARAMS && !value_is_result(value));
}

bool rw_can_store(const struct rewriter *rw, const struct node *node)
{
	return node->op != OP_CONSTANT || can_be_param(rw, node->out[0]);
}

void redirect_uses(struct graph *graph, struct value *old, struct value *new)
{
	while (old->uses)
		edit_set_input(graph, old->uses->node, use_index(old->uses), new);
}

/* The weights of PyTorch and of Paddle all lie in the main block. */
static void store_in_main_block(struct rewriter *rw, struct value *value,
				const struct tensor *tensor)
{
	struct value *param = value->block->owner ? graph_new_value(rw->graph, value->name) : value;

	param->block = rw->graph->main;
	param->declared = value->declared;
	edit_define(rw->graph, param, VALUE_PARAM, tensor);
	if (param != value)
		redirect_uses(rw->graph, value, param);
}

void rw_replace_with_literals(struct rewriter *rw, struct node *node,
			      const struct literal *literals)
{
	struct node *next = node->next;

	edit_remove_node(rw->graph, node);
	for (uint32_t i = 0; i < node->n_out; i++) {
		struct value *value = node->out[i];

		if (!value || !value->uses)
			continue;
		if (literals[i].kind == LITERAL_TENSOR) {
			store_in_main_block(rw, value, literals[i].tensor);
			continue;
		}
		struct new_node spec = { OP_PRIM_CONSTANT,
					 .attrs = ATTRS(rw_attr_literal(rw, "value", &literals[i])),
					 .heir_of = node };
		struct node *constant = new_node(rw, spec, 1);

		if (i)
			constant->name = "";
		constant->out[0] = value;
		edit_insert_node(rw->graph, constant, node->block, next);
	}
}

static void store_for_paddle(struct rewriter *rw, const struct node *removed, struct value *value,
			     const struct tensor *tensor)
{
	struct new_node spec;

	if (!paddle_constant_node(rw, tensor, &spec)) {
		store_in_main_block(rw, value, tensor);
		return;
	}
	spec.heir_of = removed;
	struct node *constant = new_node(rw, spec, 1);

	constant->out[0] = value;
	edit_insert_node(rw->graph, constant, removed->block, removed->next);
}

void rw_replace_with_constants(struct rewriter *rw, struct node *node,
			       const struct tensor *const *tensors)
{
	if (graph_is_torch(rw->graph)) {
		g_autofree struct literal *literals = g_new(struct literal, node->n_out);

		for (uint32_t i = 0; i < node->n_out; i++)
			literals[i] = literal_tensor(tensors[i]);
		rw_replace_with_literals(rw, node, literals);
		return;
	}
	edit_remove_node(rw->graph, node);
	for (uint32_t i = 0; i < node->n_out; i++) {
		struct value *value = node->out[i];

		if (!value || !value->uses)
			continue;
		if (graph_is_paddle(rw->graph)) {
			store_for_paddle(rw, node, value, tensors[i]);
			continue;
		}
		if (can_be_param(rw, value)) {
			edit_define(rw->graph, value, VALUE_PARAM, tensors[i]);
			continue;
		}
		const char *field = tensors[i]->storage == STORED_SPARSE ? "sparse_value" : "value";
		struct node *constant = new_node(
			rw,
			(struct new_node){ OP_CONSTANT,
					   .attrs = ATTRS(rw_attr_tensor(rw, field, tensors[i])) },
			1);

		constant->out[0] = value;
		edit_insert_node(rw->graph, constant, node->block, node->next);
	}
}

bool rw_can_replace(const struct value *old, const struct value *new)
{
	const struct node *owner = old->block->owner;

	/* The blocks of PyTorch and of Paddle may give any value. */
	if (!value_is_result(old) || (owner && (!strcmp(owner->type->domain, DOMAIN_TORCH) ||
						op_type_is_paddle(owner->type))))
		return true;
	return new->block == old->block && !value_is_result(new) &&
	       (new->producer || (new->kind == VALUE_PARAM && !new->block->owner));
}

static struct value *add_identity(struct rewriter *rw, const struct value *old, struct value *new)
{
	if (!graph_is_torch(rw->graph))
		return rw_add_node(rw, (struct new_node){ OP_IDENTITY, VALUES(new) });
	const struct type *type = value_declared_type(old);
	enum op op = type && type->spelling ? OP_PRIM_CAST : OP_ATEN_ALIAS;
	struct value *same = rw_add_node(rw, (struct new_node){ op, VALUES(new) });

	edit_declare(rw->graph, same, old->declared);
	return same;
}

void rw_replace(struct rewriter *rw, struct value *old, struct value *new)
{
	if (!rw_can_replace(old, new))
		new = add_identity(rw, old, new);
	if (value_is_model_output(old)) {
		const char *name = old->name;

		edit_rename(rw->graph, old, new->name);
		edit_rename(rw->graph, new, name);
	}
	redirect_uses(rw->graph, old, new);
}

void rw_set_input(struct rewriter *rw, struct node *node, uint32_t index, struct value *value)
{
	if (index < node->n_in) {
		edit_set_input(rw->graph, node, index, value);
		return;
	}
	struct value **inputs = arena_new(&rw->graph->arena, struct value *, index + 1);

	for (uint32_t i = 0; i < node->n_in; i++)
		inputs[i] = node->in[i];
	inputs[index] = value;
	edit_set_inputs(rw->graph, node, inputs, index + 1);
}

void replace_inputs(struct graph *graph, struct node *node, const GPtrArray *values)
{
	edit_set_inputs(graph, node,
			arena_copy(&graph->arena, values->pdata, values->len * sizeof(gpointer)),
			values->len);
}

static void change_attr(struct rewriter *rw, struct node *node, const char *name,
			const struct attr *attr)
{
	struct attr *attrs = arena_new(&rw->graph->arena, struct attr, node->n_attrs + 1);
	uint32_t count = 0;

	for (uint32_t i = 0; i < node->n_attrs; i++) {
		if (strcmp(node->attrs[i].name, name) != 0)
			attrs[count++] = node->attrs[i];
		else if (attr)
			attrs[count++] = *(const struct attr *)g_steal_pointer(&attr);
	}
	if (attr)
		attrs[count++] = *attr;
	edit_set_attrs(rw->graph, node, attrs, count);
}

void rw_set_attr(struct rewriter *rw, struct node *node, struct attr attr)
{
	change_attr(rw, node, attr.name, &attr);
}

void rw_remove_attr(struct rewriter *rw, struct node *node, const char *name)
{
	if (node_attr(node, name))
		change_attr(rw, node, name, NULL);
}

static void remove_if_unused(struct rewriter *rw, struct value *value)
{
	/* A pass that enters a kept module may leave something behind there. */
	if (!value || value->uses ||
	    !(value_is_live(value) || (value->producer && value->block->function)))
		return;
	if (value->producer && node_is_unused(value->producer) &&
	    rw_may_remove(rw, value->producer))
		edit_remove_node(rw->graph, value->producer);
	if (value->kind == VALUE_PARAM && !value_is_block_input(value))
		edit_define(rw->graph, value, VALUE_DETACHED, NULL);
}

static void remove_unused(struct rewriter *rw, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		remove_if_unused(rw, values[i]);
}

/*
 * The journal is the worklist: each removal adds an entry, and so has its inputs looked at in turn.
 */
void rw_remove_orphans(struct rewriter *rw, size_t since)
{
	for (size_t i = since; i < journal_position(rw->graph); i++) {
		struct edit edit = *journal_entry(rw->graph, i);

		if (edit.kind == EDIT_INPUT) {
			remove_if_unused(rw, (struct value *)edit.other);
		} else if (edit.kind == EDIT_INPUTS) {
			remove_unused(rw, edit.other, edit.index);
		} else if (edit.kind == EDIT_DEFINITION) {
			remove_if_unused(rw, edit.value);
		} else if (edit.kind == EDIT_PLACE_NODE && edit.node->attached) {
			remove_unused(rw, edit.node->out, edit.node->n_out);
		} else if (edit.kind == EDIT_PLACE_NODE && edit.node->has_blocks) {
			g_autoptr(GPtrArray) reads = g_ptr_array_new();

			node_reads(edit.node, reads);
			remove_unused(rw, (struct value *const *)reads->pdata, reads->len);
		} else if (edit.kind == EDIT_PLACE_NODE) {
			remove_unused(rw, edit.node->in, edit.node->n_in);
		}
	}
}
