/* The differences between two models whose nodes and values have been paired. */
#include "ir/graph/equal.h"
#include "ir/graph/torch_codes.h"
#include "passes/fingerprint.h"
#include "passes/match.h"
#include "views/diff.h"
#include "views/spell.h"

struct comparer {
	struct diff *diff;
	const struct match *match;
	GString *text;
};

static const char *line_of(struct comparer *comparer, const struct node *node,
			   const struct value *value)
{
	if (!node && !value)
		return NULL;
	g_string_truncate(comparer->text, 0);
	if (node)
		append_node_line(comparer->text, node);
	else
		append_value_line(comparer->text, value);
	return arena_strdup(&comparer->diff->texts, comparer->text->str);
}

static void add(struct comparer *comparer, struct diff_entry difference, bool data_differs)
{
	if (data_differs)
		difference.after = arena_printf(&comparer->diff->texts, "%s, with other data",
						difference.after);
	g_array_append_val(comparer->diff->list, difference);
}

static bool wired_the_same(const struct comparer *comparer, const struct node *before,
			   const struct node *after);

/* Two weights or literals that hold the same are no difference, whichever of them is paired. */
static bool reads_the_same(const struct comparer *comparer, const struct value *before,
			   const struct value *after)
{
	if (!before || !after)
		return before == after;
	if (value_written_literal(before) && value_written_literal(after))
		return node_attrs_compare(before->producer, after->producer) != DIFFERENT;
	if (before->producer && after->producer && node_is_literal(before->producer) &&
	    node_is_literal(after->producer))
		return before->producer->op == after->producer->op &&
		       wired_the_same(comparer, before->producer, after->producer);
	return comparer->match->before.values[before->id] == after ||
	       (value_constant(before) && value_constant(after) &&
		tensors_compare(value_constant(before), value_constant(after)) == SAME);
}

static bool wired_the_same(const struct comparer *comparer, const struct node *before,
			   const struct node *after)
{
	for (uint32_t i = 0; i < MAX(before->n_in, after->n_in); i++)
		if (!reads_the_same(comparer, node_input(before, i), node_input(after, i)))
			return false;
	return before->n_out == after->n_out;
}

static void compare_results(struct comparer *comparer, const struct block *before,
			    const struct block *after)
{
	if (before && after && !wired_the_same(comparer, &before->ret, &after->ret))
		add(comparer,
		    (struct diff_entry){ &after->ret, NULL, line_of(comparer, &before->ret, NULL),
					 line_of(comparer, &after->ret, NULL) },
		    false);
}

static bool has_large_constant(const struct node *before, const struct node *after)
{
	return after->op == OP_CONSTANT && node_attrs_hash(before) == node_attrs_hash(after);
}

static void compare_node(struct comparer *comparer, const struct node *after)
{
	const struct node *before = comparer->match->after.nodes[after->id];
	enum sameness attrs = before ? node_attrs_compare(before, after) : DIFFERENT;

	comparer->diff->uncompared += attrs == CANNOT_TELL && !after->has_blocks;
	if (attrs == DIFFERENT || strcmp(before->type->domain, after->type->domain) != 0 ||
	    strcmp(before->type->overload, after->type->overload) != 0 ||
	    !wired_the_same(comparer, before, after))
		add(comparer,
		    (struct diff_entry){ after, NULL, line_of(comparer, before, NULL),
					 before ? with_quiet_changes(comparer->diff,
								     line_of(comparer, after, NULL),
								     before, after)
						: line_of(comparer, after, NULL) },
		    before && has_large_constant(before, after));
	for (uint32_t i = 0; before && i < after->n_attrs; i++)
		compare_results(comparer, attr_block(node_attr(before, after->attrs[i].name)),
				attr_block(&after->attrs[i]));
}

static char *declared_text(const struct value *value)
{
	GString *text = g_string_new(NULL);

	if (value_declared_type(value))
		append_declared_type(text, value_declared_type(value));
	return g_string_free(text, false);
}

static void compare_source(struct comparer *comparer, const struct value *after)
{
	const struct value *before = comparer->match->after.values[after->id];
	enum sameness sameness = before ? SAME : DIFFERENT;
	bool same_type = before && after->tensor &&
			 tensor_type_hash(before->tensor) == tensor_type_hash(after->tensor);

	if (before && after->tensor) {
		sameness = tensors_compare(before->tensor, after->tensor);
	} else if (before && value_is_model_input(after)) {
		g_autofree char *was = declared_text(before), *is = declared_text(after);

		sameness = strcmp(was, is) ? DIFFERENT : SAME;
	}
	comparer->diff->uncompared += sameness == CANNOT_TELL;
	if (sameness == DIFFERENT)
		add(comparer,
		    (struct diff_entry){ NULL, after, line_of(comparer, NULL, before),
					 line_of(comparer, NULL, after) },
		    same_type);
}

static void add_removed(struct comparer *comparer)
{
	const struct match_side *side = &comparer->match->before;
	g_autoptr(GPtrArray) values = graph_list_values(side->graph);

	for (guint i = 0; i < values->len; i++) {
		const struct value *value = values->pdata[i];

		if (!value->producer && !side->values[value->id])
			add(comparer,
			    (struct diff_entry){ NULL, value, line_of(comparer, NULL, value) },
			    false);
	}
	for_each_graph_node (node, side->graph)
		if (!side->nodes[node->id])
			add(comparer,
			    (struct diff_entry){ node, NULL, line_of(comparer, node, NULL) },
			    false);
}

static const char *model_line(struct comparer *comparer, const struct graph *graph)
{
	append_model_line(g_string_truncate(comparer->text, 0), graph);
	return arena_strdup(&comparer->diff->texts, comparer->text->str);
}

static char *function_line(struct comparer *comparer, const struct function *function)
{
	return arena_printf(&comparer->diff->texts, "function %s::%s%s%s", function->domain,
			    function->name, *function->overload ? ":" : "", function->overload);
}

/* One that only one side has shows in its calls, if it matters. */
static void compare_functions(struct comparer *comparer, const struct graph *before,
			      const struct graph *after)
{
	g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree uint64_t *of_before = g_new0(uint64_t, before->values->len + 1);
	g_autofree uint64_t *of_after = g_new0(uint64_t, after->values->len + 1);

	for (guint i = 0; i < before->functions->len; i++)
		g_hash_table_insert(earlier, function_line(comparer, before->functions->pdata[i]),
				    before->functions->pdata[i]);
	for (guint i = 0; i < after->functions->len; i++) {
		const struct function *function = after->functions->pdata[i];
		const char *line = function_line(comparer, function);
		const struct function *twin = g_hash_table_lookup(earlier, line);

		if (!twin || function->removed)
			continue;
		g_hash_table_remove(earlier, line);
		if (function_fingerprint(twin, of_before) !=
		    function_fingerprint(function, of_after))
			add(comparer,
			    (struct diff_entry){ .before = line,
						 .after = arena_printf(&comparer->diff->texts,
								       "%s, with another body",
								       line) },
			    false);
	}
}

struct diff *diff_of_models(const struct graph *before, const struct graph *after)
{
	g_auto(Match) match = match_graphs(before, after);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GPtrArray) values = graph_list_values(after);
	struct comparer comparer = { diff_new(), &match, text };
	struct diff_entry whole = { .before = model_line(&comparer, before),
				    .after = model_line(&comparer, after) };

	if (strcmp(whole.before, whole.after) != 0)
		add(&comparer, whole, false);
	compare_functions(&comparer, before, after);
	add_removed(&comparer);
	for (guint i = 0; i < values->len; i++) {
		const struct value *value = values->pdata[i], *twin = match.after.values[value->id];

		comparer.diff->renamed += twin && strcmp(twin->name, value->name) != 0;
		if (!value->producer)
			compare_source(&comparer, value);
	}
	for_each_graph_node (node, after)
		compare_node(&comparer, node);
	compare_results(&comparer, before->main, after->main);
	return comparer.diff;
}
