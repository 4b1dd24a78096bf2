/*
 * Removes what no output depends on. It is enough to find the last node of each dead chain, since
 * the rewriter removes whatever loses its last use.
 */
#include "ir/graph/effects.h"
#include "passes/needed.h"
#include "passes/pass.h"
#include "passes/rewrites/torch_simplify.h"

/* Elsewhere their count can choose a mode, as in BatchNormalization, or sizes, as in Split. */
static bool has_independent_outputs(const struct node *node)
{
	switch (node->op) {
	case OP_DROPOUT:
	case OP_GRU:
	case OP_LAYER_NORMALIZATION:
	case OP_LSTM:
	case OP_MAX_POOL:
	case OP_RNN:
	case OP_SOFTMAX_CROSS_ENTROPY_LOSS:
	case OP_UNIQUE:
		return true;
	default:
		return false;
	}
}

static bool is_read(const struct value *value)
{
	return value && value->uses;
}

static const char *drop_optional_outputs(struct rewriter *rw, struct node *node)
{
	uint32_t count = node->n_out;
	bool drops = false;

	for (; count > 1 && !is_read(node->out[count - 1]); count--)
		drops |= node->out[count - 1] != NULL;
	if (!drops)
		return NULL;
	rw_replace_node(rw, node, count,
			(struct new_node){ node->op, INPUTS_OF(node), ATTRS_OF(node) });
	return "nothing reads these optional outputs";
}

static void keep_read_results(struct rewriter *rw, struct block *branch)
{
	const struct node *node = branch->owner;
	struct value **results = arena_new(&rw->graph->arena, struct value *, node->n_out);
	const struct declaration **declared =
		arena_new(&rw->graph->arena, const struct declaration *, node->n_out);
	uint32_t count = 0;

	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!is_read(node->out[i]))
			continue;
		results[count] = branch->ret.in[i];
		declared[count++] = branch->result_declared ? branch->result_declared[i] : NULL;
	}
	edit_set_results(rw->graph, branch, results, declared, count);
}

static const char *drop_unread_results(struct rewriter *rw, struct node *node)
{
	g_autofree struct value **kept = g_new(struct value *, node->n_out);
	struct block *branch;
	uint32_t count = 0;

	for (uint32_t i = 0; i < node->n_out; i++)
		if (is_read(node->out[i]))
			kept[count++] = node->out[i];
	if (count == node->n_out)
		return NULL;
	for (uint32_t i = 0; (branch = node_block(node, i)); i++)
		if (branch->ret.n_in != node->n_out)
			return NULL;
	for (uint32_t i = 0; (branch = node_block(node, i)); i++)
		keep_read_results(rw, branch);
	rw_replace_node_as(rw, node, (struct value_list){ count, kept },
			   (struct new_node){ OP_IF, INPUTS_OF(node), ATTRS_OF(node) });
	return "nothing reads these results of the If";
}

static const char *remove_dead_node(struct rewriter *rw, struct node *node)
{
	if (node_is_unused(node) && rw_may_remove(rw, node)) {
		bool writes = node_has_effects(node);

		edit_remove_node(rw->graph, node);
		return writes ? "nothing reads what it writes" : "nothing reads its outputs";
	}
	if (!rw_is_sound(rw, node))
		return NULL;
	if (graph_is_torch(rw->graph))
		return torch_drop_results(rw, node);
	if (node->op == OP_IF)
		return drop_unread_results(rw, node);
	return has_independent_outputs(node) ? drop_optional_outputs(rw, node) : NULL;
}

static const char *remove_unused_weight(struct rewriter *rw, struct value *param)
{
	if (param->uses || value_is_block_input(param))
		return NULL;
	edit_define(rw->graph, param, VALUE_DETACHED, NULL);
	return "nothing reads this weight";
}

/* The nodes of a cycle read each other, so their uses do not tell. */
static bool remove_dead_cycles(struct rewriter *rw)
{
	g_autofree struct bitset *needed = NULL;
	bool removed = false;

	for (struct node *node = rw->graph->main->first, *next; node; node = next) {
		next = node->next;
		if (!node->in_cycle)
			continue;
		if (!needed) {
			needed = bitset_new(rw->graph->nodes->len);
			mark_needed_by(&rw->graph->main->ret, needed);
		}
		if (!bitset_has(needed, node->id)) {
			edit_remove_node(rw->graph, node);
			removed = true;
		}
	}
	return removed;
}

static const char *remove_unreachable(struct rewriter *rw)
{
	if (remove_dead_cycles(rw))
		return "no output depends on this cycle";
	return remove_uncalled_functions(rw->graph) ? "nothing calls these functions" : NULL;
}

static void *begin(struct rewriter *rw)
{
	if (graph_is_torch(rw->graph))
		rw->needed = needed_by_model(rw->graph);
	return &rw->needed;
}

static void end(void *needed)
{
	g_clear_pointer((struct bitset **)needed, g_free);
}

const struct pass pass_eliminate_dead_code = {
	.name = "eliminate-dead-code",
	.summary = "remove the nodes, weights and functions that no output needs",
	.takes_unsound = true,
	.knows_paddle = true,
	.rewrite = remove_dead_node,
	.rewrite_param = remove_unused_weight,
	.rewrite_model = remove_unreachable,
	.begin = begin,
	.end = end,
};
