/* TorchScript keeps one node for equal constants, which ties together parts that share nothing. */
#include "ir/graph/aliases.h"
#include "passes/rewrites/torch_edits.h"

struct unpooler {
	struct aliases *aliases; /* NULL until a constant list needs them */
};

static void *unpooler_new(struct rewriter *rw)
{
	return g_new0(struct unpooler, 1);
}

static void unpooler_free(void *state)
{
	g_clear_pointer(&((struct unpooler *)state)->aliases, aliases_free);
	g_free(state);
}

static bool may_be_copied(struct rewriter *rw, const struct node *constant)
{
	const struct literal *literal = node_literal(constant, "value");
	struct unpooler *unpooler = rw->state;

	if (!literal || literal->kind < LITERAL_TENSOR)
		return literal;
	if (!unpooler->aliases)
		unpooler->aliases = aliases_new(rw->graph);
	return !aliases_is_written(unpooler->aliases, constant->out[0]);
}

static gint in_order_of_ids(gconstpointer left, gconstpointer right)
{
	const struct use *a = *(const struct use *const *)left,
			 *b = *(const struct use *const *)right;

	if (a->node->id != b->node->id)
		return a->node->id < b->node->id ? -1 : 1;
	return a->node != b->node ? 0 : (a > b) - (a < b);
}

static const char *unpool(struct rewriter *rw, struct node *constant)
{
	struct value *pooled = constant->out[0];
	const struct node *results = &rw->graph->main->ret;

	if (!pooled->uses) {
		edit_remove_node(rw->graph, constant);
		return "nothing reads the constant";
	}
	if (value_has_one_use(pooled) || !may_be_copied(rw, constant))
		return NULL;
	g_autoptr(GPtrArray) uses = g_ptr_array_new();

	/* An output of the model keeps its name, and so the constant itself. */
	for_each_use (use, pooled)
		if (use->node != results)
			g_ptr_array_add(uses, use);
	g_ptr_array_sort(uses, in_order_of_ids);
	for (guint i = 0; i < uses->len; i++) {
		const struct use *use = uses->pdata[i];
		struct value *copy =
			rw_add_torch_node(rw, use->node, "prim::Constant", (struct value_list){ 0 },
					  ATTRS_OF(constant), NULL);

		copy->declared = pooled->declared;
		edit_set_input(rw->graph, use->node, use_index(use), copy);
	}
	return uses->len ? "each use gets a constant of its own" : NULL;
}

const struct pass pass_unpool_constants = {
	.name = "unpool-constants",
	.summary = "give each use of a TorchScript constant its own copy",
	.match = OPS(OP_PRIM_CONSTANT),
	.rewrite = unpool,
	.begin = unpooler_new,
	.end = unpooler_free,
};
