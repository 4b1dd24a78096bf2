#include "passes/trace/copier.h"

#include "ir/graph/assembly.h"
#include "ir/graph/build.h"

struct call {
	const struct node *node;
	const struct call *outer;
	const char *prefix; /* of the names of its nodes */
	const struct scope *scope;
};

struct value *copier_read(struct copier *copier, const struct value *old)
{
	void *copy = NULL;

	if (old && !g_hash_table_lookup_extended(copier->copies, old, NULL, &copy)) {
		copy = copier->find(old, copier->data);
		g_hash_table_insert(copier->copies, (void *)old, copy);
	}
	return copy;
}

static struct value *read_in_block(void *copier, const struct value *old,
				   struct block *block G_GNUC_UNUSED)
{
	return copier_read(copier, old);
}

static struct value *define(void *data, const struct value *old, struct block *block)
{
	struct copier *copier = data;
	struct value *value = graph_new_value(copier->into, "");

	value->name = old->name;
	value->kind = old->kind;
	value->tensor = old->tensor;
	value->block = block;
	/* What a function declares of its own values need not hold in every call. */
	if (!copier->call || old->kind == VALUE_INPUT)
		value->declared = old->declared;
	g_hash_table_insert(copier->copies, (void *)old, value);
	return value;
}

static void append(void *copier, const struct node *old, struct block *block)
{
	copier_copy(copier, old, block);
}

/* NULL if it refers to one that neither the calls nor their functions give. */
static const struct attr *resolve(const struct call *call, const struct attr *attr)
{
	if (!attr || !attr->reference || !call)
		return attr;
	const struct attr *given = resolve(call->outer, node_attr(call->node, attr->reference));

	return given ? given : function_default(call->node->type->function, attr->reference);
}

static const struct attr *resolve_attr(void *data, const struct attr *attr)
{
	const struct copier *copier = data;

	return resolve(copier->call, attr);
}

static const char *name_of(struct copier *copier, const struct node *old)
{
	if (!copier->call)
		return old->name;
	return arena_printf(&copier->into->arena, "%s/%s", copier->call->prefix,
			    *old->name ? old->name : old->type->name);
}

/* The engine has run the call, so it is not recursive. */
static void copy_call(struct copier *copier, const struct node *old, struct block *block)
{
	const struct block *body = old->type->function->body;
	const char *name = name_of(copier, old);
	struct call call = { old, copier->call, *name ? name : old->type->name,
			     copier->call ? copier->call->scope : old->scope };

	for (uint32_t i = 0; i < body->n_inputs; i++)
		g_hash_table_insert(copier->copies, body->inputs[i],
				    copier_read(copier, node_input(old, i)));
	copier->call = &call;
	for (const struct node *node = body->first; node; node = node->next)
		copier_copy(copier, node, block);
	copier->call = call.outer;
	for (uint32_t i = 0; i < old->n_out; i++)
		if (old->out[i])
			g_hash_table_insert(copier->copies, old->out[i],
					    copier_read(copier, node_input(&body->ret, i)));
}

void copier_copy(struct copier *copier, const struct node *old, struct block *block)
{
	if (old->op == OP_CALL) {
		copy_call(copier, old, block);
		return;
	}
	const struct scope *scope = copier->call ? copier->call->scope : old->scope;

	/* Whatever has to be made for its inputs comes before it. */
	for (uint32_t i = 0; i < old->n_in; i++)
		copier_read(copier, old->in[i]);
	struct node *node = graph_new_node(copier->into, old->type, "", old->n_in, old->n_out);

	node->name = name_of(copier, old);
	node->scope = scope ? graph_scope(copier->into, scope->path) : NULL;
	node->notes = old->notes;
	for (uint32_t i = 0; i < old->n_in; i++)
		node->in[i] = copier_read(copier, old->in[i]);
	if (old->has_blocks || copier->call) {
		struct copying copying = { copier->into,  copier, define,
					   read_in_block, append, resolve_attr };

		node_copy_attrs(&copying, old, node);
	} else {
		node->attrs = old->attrs;
		node->n_attrs = old->n_attrs;
	}
	for (uint32_t i = 0; i < old->n_out; i++)
		node->out[i] = old->out[i] ? define(copier, old->out[i], block) : NULL;
	place_node(node, block, NULL);
}
