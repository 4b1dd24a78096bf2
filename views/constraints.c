#include "views/constraints.h"

#include "ir/graph/error.h"
#include "views/spell.h"

enum {
	WIDEST_CONDITION = 28,
	GAP = 2
};

static const struct constraint *constraint_at(const struct constraints *constraints, guint index)
{
	return &g_array_index(constraints->list, struct constraint, index);
}

static const char *symbol_name(const GArray *symbols, guint index)
{
	return dim_as_symbol(g_array_index(symbols, dim_t, index))->name;
}

static char *condition_text(const struct constraint *constraint)
{
	GString *text = g_string_new(constraint->condition);

	g_string_replace(text, "==", "=", 0);
	return g_string_free(text, false);
}

static json_t *symbols_json(const GArray *symbols)
{
	json_t *names = json_array();

	for (guint i = 0; i < symbols->len; i++)
		json_array_append_new(names, json_text(symbol_name(symbols, i)));
	return names;
}

static json_t *constraint_json(const struct constraint *constraint)
{
	g_autofree char *text = condition_text(constraint);
	const struct node *node = constraint->node;

	return json_pack("{so so so so sI so so so sb}", "symbols",
			 symbols_json(constraint->symbols), "condition",
			 json_text(constraint->condition), "text", json_text(text), "node",
			 json_text(node_title(node)), "node_id", (json_int_t)node->id, "op",
			 json_text(node->type->name), "reason", json_text(constraint->reason),
			 "other_node_ids", node_ids_json(constraint->others), "conflicts",
			 constraint->conflicts);
}

static json_t *constraints_json(const struct constraints *constraints)
{
	json_t *list = json_array();

	for (guint i = 0; i < constraints->list->len; i++)
		json_array_append_new(list, constraint_json(constraint_at(constraints, i)));
	return json_pack("{so so sb sI sI}", "constraints", list, "free",
			 symbols_json(constraints->free), "contradictory",
			 constraints->contradictory, "left_out", (json_int_t)constraints->left_out,
			 "unchecked", (json_int_t)constraints->unchecked);
}

static void print_constraint(struct out *out, const struct constraint *constraint, int column)
{
	g_autofree char *text = condition_text(constraint);

	out_wrapped(out, constraint->conflicts ? STYLE_ERROR : STYLE_BOLD, text);
	if (out->column + GAP > column)
		out_newline(out);
	out_pad(out, column);
	print_node_tag(out, constraint->node);
	out_printf(out, STYLE_PLAIN, " %s", node_title(constraint->node));
	for (guint i = 0; i < constraint->others->len; i++)
		out_printf(out, STYLE_FAINT, "%s @%u", i ? "," : ", with",
			   ((struct node *)constraint->others->pdata[i])->id);
	out_newline(out);
	out_pad(out, column);
	out_wrapped(out, STYLE_FAINT, constraint->reason);
	out_newline(out);
}

static int source_column(const struct constraints *constraints)
{
	size_t widest = 0;

	for (guint i = 0; i < constraints->list->len; i++) {
		g_autofree char *text = condition_text(constraint_at(constraints, i));

		if (strlen(text) <= WIDEST_CONDITION)
			widest = MAX(widest, strlen(text));
	}
	return (int)MAX(widest, GAP) + GAP;
}

static void print_remarks(struct out *out, const struct constraints *constraints)
{
	size_t left_out = constraints->left_out, unchecked = constraints->unchecked;

	for (guint i = 0; i < constraints->free->len; i++) {
		out_text(out, STYLE_FAINT, i ? ", " : "free: ");
		out_text(out, STYLE_PLAIN, symbol_name(constraints->free, i));
	}
	if (constraints->free->len)
		out_newline(out);
	else if (!constraints->list->len)
		out_line(out,
			 "no input has a size that may vary; `input NAME [batch,...]` makes one");
	if (left_out)
		out_line(out, "left out: %zu demand%s on sizes that depend on the data", left_out,
			 plural(left_out));
	if (unchecked) {
		out_printf(out, STYLE_WARNING,
			   "there may be more: inference failed or lost a shape at %zu node%s",
			   unchecked, plural(unchecked));
		out_newline(out);
	}
}

void view_constraints(struct out *out, const struct constraints *constraints)
{
	int column = source_column(constraints);
	bool in_conflict = false;

	if (out->json) {
		out_json(out, constraints_json(constraints));
		return;
	}
	for (guint i = 0; i < constraints->list->len && !out_stopped(out); i++) {
		if (constraint_at(constraints, i)->conflicts && !in_conflict) {
			out_text(out, STYLE_ERROR, "no sizes work, since this cannot hold");
			out_text(out, STYLE_ERROR, i ? " as well:" : ":");
			out_newline(out);
			in_conflict = true;
		}
		print_constraint(out, constraint_at(constraints, i), column);
	}
	print_remarks(out, constraints);
}
