#include "passes/strides.h"

/* Exporters put constants wherever they like, so these neither begin nor end a module. */
static bool counts(const struct node *node)
{
	return node_traits(node)->family != FAMILY_CONSTANT;
}

static const struct scope *common_scope(const struct scope *scope, const struct scope *other)
{
	while (!scope_is_within(other, scope))
		scope = scope->parent;
	return scope;
}

/* A module that holds the whole model is none to step over. */
static const struct scope *scope_of_all(const struct graph *graph, const struct scope *scope)
{
	for_each_graph_node (node, graph)
		if (counts(node))
			scope = common_scope(scope, node->scope);
	return scope;
}

static const struct scope *module_begun(const struct graph *graph, const struct node *last,
					const struct node *next)
{
	const struct node *owner = next->block->owner;
	const struct scope *frame = scope_of_all(graph, next->scope), *begun = next->scope;

	while (last && !counts(last))
		last = last->prev;
	/* The first node of a block is inside the module of the block's owner already. */
	const struct node *earlier[] = { last, owner };

	for (size_t i = 0; i < G_N_ELEMENTS(earlier); i++) {
		const struct scope *shared =
			earlier[i] ? common_scope(next->scope, earlier[i]->scope) : NULL;

		frame = scope_is_within(shared, frame) ? shared : frame;
	}
	if (begun == frame)
		return NULL;
	while (begun->parent != frame)
		begun = begun->parent;
	return begun;
}

static bool lies_in(const struct node *node, const struct node *owner)
{
	return node != owner && node_within(node, owner->block) == owner;
}

struct stride_over stride_over_next(const struct graph *graph, const struct node *last,
				    const struct node *next, struct bitset *ends)
{
	struct stride_over over = { 0 };

	if (next && next->has_blocks)
		over.owner = next;
	else if (next && counts(next))
		over.scope = module_begun(graph, last, next);
	if (!over.owner && !over.scope)
		return over;
	for_each_graph_node (node, graph)
		if (over.owner ? !lies_in(node, next)
			       : node == next || (counts(node) &&
						  !scope_is_within(node->scope, over.scope)))
			bitset_add(ends, node->id);
	return over;
}
