/* Shape arithmetic, folded by what inference knows of it as formulas. Dynamic axes stay dynamic. */
#include "ir/graph/paddle.h"
#include "passes/rewrites/folding.h"
#include "passes/rewrites/shape_operands.h"
#include "passes/rewrites/size_recipe.h"
#include "passes/rewrites/torch_simplify.h"

static const char *fold_sizes(struct rewriter *rw, struct node *node)
{
	struct value *value = node->n_out == 1 ? node->out[0] : NULL;
	const struct fact *fact = rw_fact(rw, value);

	if (!value || !value->uses || !fact_holds_sizes(fact) || fact_is_constant(fact))
		return NULL;
	struct value *earlier = size_table_find(rw, rw->state, fact);

	if (earlier && rw_can_replace(value, earlier)) {
		rw_replace(rw, value, earlier);
		return "an earlier value holds the same sizes";
	}
	bool rebuilt = !graph_is_paddle(rw->graph) && rebuild_sizes(rw, rw->state, node);

	if (!earlier || !value_is_live(earlier))
		size_table_add(rw->state, fact, value);
	return rebuilt ? "fewer nodes give the same sizes" : NULL;
}

static const char *fold_shapes(struct rewriter *rw, struct node *node)
{
	if (graph_is_torch(rw->graph))
		return torch_fold_known(rw, node);
	if (fold_from_facts(rw, node))
		return "its result is the same at every input size";
	const char *reason = fold_sizes(rw, node);

	return reason || graph_is_paddle(rw->graph) ? reason : make_operand_constant(rw, node);
}

static void *begin(struct rewriter *rw G_GNUC_UNUSED)
{
	return size_table_new();
}

const struct pass pass_fold_shapes = {
	.name = "fold-shapes",
	.summary = "fold shape arithmetic, and keep dynamic axes dynamic",
	.knows_paddle = true,
	.rewrite = fold_shapes,
	.begin = begin,
	.end = (GDestroyNotify)g_hash_table_unref,
};
