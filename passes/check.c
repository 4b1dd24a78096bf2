#include "passes/check.h"

#include "ir/graph/bitset.h"
#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/paddle_nodes.h"
#include "ir/graph/uninitialized.h"
#include "ir/graph/verify.h"
#include "passes/edits/edits.h"
#include "passes/needed.h"
#include "passes/training.h"

enum {
	MAX_DEAD_ENDS_LISTED = 20,
	MAX_NAMES_LISTED = 3,
	MAX_ATTRIBUTES_LISTED = 20,
};

/* A node whose outputs nothing reads, with the count of the nodes that are dead because of it. */
struct dead_end {
	const struct node *node;
	guint count;
};

struct dead_search {
	Bitset *needed, *claimed; /* by node id */
	GPtrArray *stack, *before;
	GArray *ends; /* struct dead_end, last first */
};

static guint claim_ancestors(struct dead_search *search, const struct node *end)
{
	GPtrArray *stack = search->stack;
	guint count = 0;

	g_ptr_array_add(stack, (void *)end);
	for (; stack->len; count++) {
		node_predecessors(g_ptr_array_steal_index(stack, stack->len - 1), search->before);
		for (guint i = 0; i < search->before->len; i++) {
			struct node *node = search->before->pdata[i];

			if (!bitset_has(search->needed, node->id) &&
			    bitset_add(search->claimed, node->id))
				g_ptr_array_add(stack, node);
		}
	}
	return count;
}

/* A select_input that is read as a branch takes what its mask is cast from, in the mask's place. */
static bool is_bypassed_mask(const struct node *node)
{
	if (!node_is_desc_op(node, "cast") || !node_input(node, 0))
		return false;
	for_each_use (use, node->in[0])
		if (use->node->op == OP_IF && node_is_desc_op(use->node, "select_input"))
			return true;
	return false;
}

static void find_dead_ends(struct dead_search *search, const struct block *block)
{
	const struct block *nested;

	for (const struct node *node = block->last; node; node = node->prev) {
		if (bitset_has(search->needed, node->id)) {
			for (uint32_t i = 0; node->has_blocks && (nested = node_block(node, i));
			     i++)
				find_dead_ends(search, nested);
		} else if (!is_bypassed_mask(node) && bitset_add(search->claimed, node->id)) {
			struct dead_end end = { node, claim_ancestors(search, node) };

			g_array_append_val(search->ends, end);
		}
	}
}

static GHashTable *redefined_names(const struct graph *graph)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint id = 0; id < graph->values->len; id++)
		if (graph_value(graph, id)->redefines)
			g_hash_table_add(names, (char *)graph_value(graph, id)->name);
	return names;
}

static void report_dead_ends(const struct graph *graph, const GArray *ends,
			     struct problems *problems)
{
	g_autoptr(GHashTable) redefined = redefined_names(graph);
	guint n_listed = 0, n_further = 0;

	for (guint i = ends->len; i-- > 0;) {
		const struct dead_end *end = &g_array_index(ends, struct dead_end, i);
		const struct value *output = node_output(end->node, 0);

		/* A second definition has taken its readers, and that is reported. */
		if (output && g_hash_table_contains(redefined, output->name))
			continue;
		if (n_listed++ >= MAX_DEAD_ENDS_LISTED)
			n_further += end->count;
		else if (end->count == 1)
			problems_add(problems, SEVERITY_WARNING, "dead", end->node,
				     "this %s is dead: it reaches no output",
				     end->node->type->name);
		else
			problems_add(
				problems, SEVERITY_WARNING, "dead", end->node,
				"this %s and %u node%s before it are dead: they reach no output",
				end->node->type->name, end->count - 1, plural(end->count - 1));
	}
	if (n_further)
		problems_add(problems, SEVERITY_WARNING, "dead", NULL, "%u further node%s dead",
			     n_further, n_further == 1 ? " is" : "s are");
}

/* Dead nodes end in one that nothing reads, or in a cycle. That is quicker to rule out. */
static bool may_have_dead_nodes(const struct graph *graph)
{
	for (guint id = 0; id < graph->nodes->len && !interrupted; id++) {
		const struct node *node = graph_node(graph, id);
		bool is_read = false;

		prefetch_after(graph, node);
		for (uint32_t i = 0; i < node->n_out && !is_read; i++)
			is_read = node->out[i] && node->out[i]->uses;
		if (node->attached && (!is_read || node->in_cycle))
			return true;
	}
	return false;
}

static bool works_on_tensors(const struct node *node)
{
	const struct type *type = node_output(node, 0) ? value_declared_type(node->out[0]) : NULL;

	return node_output(node, 0) && (!type || !type->spelling) &&
	       node_traits(node)->family != FAMILY_CONTROL &&
	       node_traits(node)->family != FAMILY_CONSTANT && node->op != OP_PRIM_NUM_TO_TENSOR;
}

/* PyTorch's own layers leave numbers and attributes unused, which tells nothing of the model. */
static void mark_needed_or_trivial(const struct graph *graph, struct bitset *needed)
{
	g_autoptr(Bitset) by_model = needed_by_model(graph);

	bitset_unite(needed, by_model);
	for_each_graph_node (node, graph)
		if (node->op != OP_CALL && !works_on_tensors(node))
			bitset_add(needed, node->id);
}

static void check_dead_nodes(const struct graph *graph, struct problems *problems)
{
	g_autofree Bitset *needed = bitset_new(graph->nodes->len);
	g_autofree Bitset *claimed = bitset_new(graph->nodes->len);
	g_autoptr(GPtrArray) stack = g_ptr_array_new();
	g_autoptr(GPtrArray) before = g_ptr_array_new();
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(struct dead_end));
	struct dead_search search = { needed, claimed, stack, before, ends };

	if (graph_is_torch(graph))
		mark_needed_or_trivial(graph, needed);
	else
		mark_needed_by(&graph->main->ret, needed);
	for_each_graph_node (node, graph)
		if (node_is_paddle_effect(node) && bitset_add(needed, node->id))
			mark_needed_by(node, needed);
	find_dead_ends(&search, graph->main);
	if (ends->len)
		report_dead_ends(graph, ends, problems);
}

/* PyTorch keeps this count in every batch normalization. */
static bool serves_training(const struct value *value)
{
	return value->kind == VALUE_PARAM && g_str_has_suffix(value->name, "num_batches_tracked");
}

/* What only dead nodes read is not listed: those nodes are the cause. */
static void check_unread(struct value *const *values, uint32_t count, enum value_kind kind,
			 const char *noun, struct problems *problems)
{
	g_autoptr(GString) names = g_string_new(NULL);
	guint n_unread = 0;

	for (uint32_t i = 0; i < count; i++)
		if (values[i]->kind == kind && !values[i]->uses && !serves_training(values[i]) &&
		    n_unread++ < MAX_NAMES_LISTED)
			g_string_append_printf(names, "%s%s", n_unread > 1 ? ", " : "",
					       values[i]->name);
	if (n_unread > MAX_NAMES_LISTED)
		g_string_append_printf(names, " and %u more", n_unread - MAX_NAMES_LISTED);
	if (n_unread)
		problems_add(problems, SEVERITY_WARNING, "unused", NULL,
			     "nothing reads the %s%s %s", noun, plural(n_unread), names->str);
}

/* `seen` holds the names that each op type has been met with. */
static bool is_first_with_attr(GHashTable *seen, const struct op_type *type, const char *name)
{
	GHashTable *names = g_hash_table_lookup(seen, type);

	if (!names) {
		names = g_hash_table_new(g_str_hash, g_str_equal);
		g_hash_table_insert(seen, (void *)type, names);
	}
	return g_hash_table_add(names, (char *)name);
}

/* Shapes are inferred as if such an attribute were not there, but a runtime refuses the model. */
static void check_attribute_names(const struct graph *graph, struct problems *problems)
{
	g_autoptr(GHashTable) seen =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	guint n_listed = 0;

	for_each_graph_node (node, graph) {
		for (uint32_t i = 0; i < node->n_attrs && op_attributes_are_known(node->type);
		     i++) {
			const char *name = node->attrs[i].name;

			/* ONNX leaves names with two underscores to its implementations. */
			if (!is_first_with_attr(seen, node->type, name) ||
			    g_str_has_prefix(name, "__"))
				continue;
			g_autofree char *why = why_op_lacks_attr(node->type, name);

			if (why)
				problems_add(problems, SEVERITY_WARNING, "attribute", node, "%s",
					     why);
			if (why && ++n_listed == MAX_ATTRIBUTES_LISTED)
				return;
		}
	}
}

static gint by_severity_and_node(gconstpointer left, gconstpointer right)
{
	const struct problem *a = left, *b = right;
	uint32_t a_id = a->node ? a->node->id : UINT32_MAX,
		 b_id = b->node ? b->node->id : UINT32_MAX;

	if (a->severity != b->severity)
		return a->severity == SEVERITY_ERROR ? -1 : 1;
	return (a_id > b_id) - (a_id < b_id);
}

struct problems *check_model(const struct graph *graph, struct shapes *shapes)
{
	g_autoptr(Problems) problems = problems_new();
	const struct block *main = graph->main;

	graph_verify(graph, problems);
	shapes_list_problems(shapes, problems);
	if (interrupted)
		return NULL;
	check_training_mode(graph, problems);
	check_attribute_names(graph, problems);
	if (may_have_dead_nodes(graph))
		check_dead_nodes(graph, problems);
	check_unread(main->inputs, main->n_inputs, VALUE_INPUT, "input", problems);
	check_unread(main->params, main->n_params, VALUE_PARAM, "weight", problems);
	g_array_sort(problems->list, by_severity_and_node);
	return interrupted ? NULL : g_steal_pointer(&problems);
}

guint count_errors(const struct problems *problems)
{
	guint count = 0;

	for (guint i = 0; i < problems->list->len; i++)
		count += problems_at(problems, i)->severity == SEVERITY_ERROR;
	return count;
}
