#include "passes/rewrites/torch_edits.h"

const struct declaration *rw_declaration(struct rewriter *rw, const struct type *type)
{
	struct declaration declared = { type };

	return arena_copy(&rw->graph->arena, &declared, sizeof(declared));
}

struct value *rw_add_torch_node(struct rewriter *rw, const struct node *user, const char *op,
				struct value_list inputs, struct attr_list attrs,
				struct value *output)
{
	struct graph *graph = rw->graph;
	struct node *node = graph_new_node(graph, torch_op_type(graph, op), "", inputs.count, 1);
	bool is_result = user->op == OP_RETURN;
	const struct node *model = is_result && user->block->owner ? user->block->owner : user;
	const char *path = model->scope ? model->scope->path : "";
	g_autofree char *wish =
		g_strconcat(path, *path ? "/" : "", strrchr(node->type->name, ':') + 1, NULL);

	node->name = rw_node_name(rw, rw_value_name(rw, wish));
	node->scope = model->scope;
	node->notes = model->notes;
	for (uint32_t i = 0; i < inputs.count; i++)
		node->in[i] = inputs.at[i];
	node->attrs = arena_copy(&graph->arena, attrs.at, attrs.count * sizeof(struct attr));
	node->n_attrs = attrs.count;
	node->out[0] = output ? output : graph_new_value(graph, node->name);
	edit_insert_node(graph, node, user->block, is_result ? NULL : (struct node *)user);
	return node->out[0];
}

/*
 * An input that only the replaced argument mentioned would turn positional, so inputs stay inputs.
 */
void rw_set_argument(struct rewriter *rw, struct node *node, uint32_t place, const char *name,
		     struct literal literal, const char *spelling)
{
	struct literal old;

	torch_argument(node, place, name, &old);
	if (old.kind != LITERAL_INPUT) {
		rw_set_attr(rw, node, rw_attr_literal(rw, name, &literal));
		return;
	}
	struct value *constant =
		rw_add_torch_node(rw, node, "prim::Constant", (struct value_list){ 0 },
				  ATTRS(rw_attr_literal(rw, "value", &literal)), NULL);

	constant->declared = rw_declaration(rw, torch_type(&rw->graph->arena, spelling));
	edit_set_input(rw->graph, node, old.integer, constant);
}

const struct literal *rw_map_literal(struct rewriter *rw, const struct literal *literal,
				     bool (*map)(struct rewriter *rw, struct literal *leaf))
{
	struct arena *arena = &rw->graph->arena;
	struct literal mapped = *literal, *items = NULL;

	if (!literal_has_items(literal))
		return map(rw, &mapped) ? arena_copy(arena, &mapped, sizeof(mapped)) : literal;
	for (uint32_t i = 0; i < literal->count; i++) {
		const struct literal *item = rw_map_literal(rw, &literal->items[i], map);

		if (item == &literal->items[i])
			continue;
		if (!items)
			items = arena_copy(arena, literal->items, literal->count * sizeof(*items));
		items[i] = *item;
	}
	mapped.items = items;
	return items ? arena_copy(arena, &mapped, sizeof(mapped)) : literal;
}

bool rw_map_literals(struct rewriter *rw, struct node *node,
		     bool (*map)(struct rewriter *rw, struct literal *leaf))
{
	bool changed = false;

	for (uint32_t i = 0; i < node->n_attrs; i++) {
		struct attr attr = node->attrs[i];

		if (attr.kind != ATTR_LITERAL)
			continue;
		attr.literal = rw_map_literal(rw, attr.literal, map);
		if (attr.literal != node->attrs[i].literal) {
			rw_set_attr(rw, node, attr);
			changed = true;
		}
	}
	return changed;
}
