/*
 * Each sweep replaces the calls by the bodies of their functions, whose calls the next one finds.
 */
#include "ir/graph/bounds.h"
#include "ir/graph/torch.h"
#include "passes/inline.h"
#include "passes/rewriter.h"
#include "passes/rewrites/opset_changes.h"

/*
 * What a block comes to with all its calls expanded. Calls count too, so empty bodies are not free.
 */
struct extent {
	int64_t nodes;
	int depth;
};

static bool is_too_much(struct extent extent)
{
	return extent.nodes > MAX_INLINED_NODES || extent.depth > MAX_NESTING;
}

static struct extent measure_block(GHashTable *extents, const struct block *block, int level);

/* While a function is being measured, a call of it is too deep. */
static struct extent measure_function(GHashTable *extents, struct function *function, int level)
{
	struct extent *extent = g_hash_table_lookup(extents, function);

	if (extent)
		return *extent;
	extent = g_new(struct extent, 1);
	*extent = (struct extent){ 0, MAX_NESTING + 1 };
	g_hash_table_insert(extents, function, extent);
	if (level <= MAX_NESTING)
		*extent = measure_block(extents, function->body, level);
	return *extent;
}

static void add_nested(struct extent *whole, struct extent part)
{
	whole->nodes += part.nodes;
	whole->depth = MAX(whole->depth, part.depth + 1);
}

static struct extent measure_block(GHashTable *extents, const struct block *block, int level)
{
	struct extent extent = { 0 };

	for (const struct node *node = block->first; node && !is_too_much(extent);
	     node = node->next) {
		const struct block *nested;

		extent.nodes += block->function != NULL;
		for (uint32_t i = 0; (nested = node_block(node, i)); i++)
			add_nested(&extent, measure_block(extents, nested, level + 1));
		if (node->op == OP_CALL)
			add_nested(&extent,
				   measure_function(extents, node->type->function, level + 1));
	}
	return extent;
}

static void *begin(struct rewriter *rw)
{
	g_autoptr(GHashTable) extents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct extent extent = { 0 };

	if (rw->graph->functions->len)
		extent = measure_block(extents, rw->graph->main, 0);
	if (extent.nodes > MAX_INLINED_NODES)
		rw_fail(rw, "the calls expand to more than the limit of %d nodes",
			MAX_INLINED_NODES);
	else if (extent.depth > MAX_NESTING)
		rw_fail(rw, "the calls are recursive, or nested deeper than the limit of %d",
			MAX_NESTING);
	return inliner_new(rw);
}

/* Adds what the block's ops need to the imports. False if an op does not fit those there are. */
static bool add_imports(GArray *imports, const struct block *block)
{
	for_each_node (node, block) {
		const struct op_type *type = node->type;
		int version =
			opset_version((struct opset *)imports->data, imports->len, type->domain);
		const struct block *nested;

		if (!version && type->opset)
			g_array_append_vals(imports, &(struct opset){ type->domain, type->opset },
					    1);
		else if (!op_fits_version(type, version))
			return false;
		for (uint32_t i = 0; (nested = node_block(node, i)); i++)
			if (!add_imports(imports, nested))
				return false;
	}
	return true;
}

static bool takes_blocks(const struct function *function)
{
	for (uint32_t i = 0; i < function->n_attrs; i++)
		if (function->attrs[i].kind == ATTR_BLOCK)
			return true;
	return false;
}

static const char *inline_call(struct rewriter *rw, struct node *call)
{
	struct graph *graph = rw->graph;
	const struct function *function = call->type->function;
	g_autoptr(GArray) imports = g_array_new(false, false, sizeof(struct opset));

	/* The user has asked to keep these modules whole. */
	if (graph_is_torch(graph))
		return NULL;
	g_array_append_vals(imports, graph->opsets, graph->n_opsets);
	if (call->has_blocks || takes_blocks(function) || !can_inline(rw, call, function->body) ||
	    !add_imports(imports, function->body))
		return NULL;
	if (imports->len > graph->n_opsets)
		edit_set_opsets(graph,
				arena_copy(&graph->arena, imports->data,
					   imports->len * sizeof(struct opset)),
				imports->len);
	inline_block(rw, call, function->body);
	return "the function's body takes the place of the call";
}

static const char *remove_uncalled(struct rewriter *rw)
{
	return remove_uncalled_functions(rw->graph) ? "nothing calls these functions" : NULL;
}

const struct pass pass_inline_functions = {
	.name = "inline-functions",
	.summary = "replace each call by the body of its function",
	.match = OPS(OP_CALL),
	.rewrite = inline_call,
	.rewrite_model = remove_uncalled,
	.begin = begin,
	.end = inliner_free,
};
