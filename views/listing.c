#include "views/listing.h"

#include "views/measuring.h"
#include "views/python.h"
#include "views/spell.h"
#include "views/table.h"

static int nesting(const struct node *node)
{
	int depth = 0;

	while ((node = node->block->owner))
		depth++;
	return depth;
}

void view_nodes(struct out *out, struct shapes *shapes, const GPtrArray *nodes)
{
	if (out->json) {
		out_json_list(out, json_object(), "nodes", nodes, node_json, NULL);
		return;
	}
	g_autoptr(Table) table = table_new(out, "rlnlc");
	g_autoptr(GString) arguments = g_string_new(NULL);

	for (guint i = 0; i < nodes->len && !out_stopped(out); i++) {
		const struct node *node = nodes->pdata[i];
		const struct value *output = node_output(node, 0);
		bool is_torch = !strcmp(node->type->domain, DOMAIN_TORCH);
		g_autofree char *type =
			output ? value_text(shapes, output) : g_strdup(is_torch ? "" : "?");

		table_printf(table, STYLE_FAINT, "@%u", node->id);
		table_printf(table, STYLE_OP, "%*s%s", 2 * nesting(node), "", node->type->name);
		table_text(table, STYLE_PLAIN, node_title(node));
		if (node->n_out > 1)
			table_printf(table, STYLE_TYPE, "%s and %u more", type, node->n_out - 1);
		else
			table_text(table, STYLE_TYPE, type);
		g_string_truncate(arguments, 0);
		if (is_torch && node->op != OP_PRIM_CONSTANT)
			append_call(arguments, node);
		table_text(table, STYLE_FAINT, arguments->str);
	}
}

static void value_row(struct table *table, struct shapes *shapes, const struct value *value)
{
	g_autofree char *measured = measured_text(shapes, value);
	g_autofree char *type = value_text(shapes, value);

	table_text(table, STYLE_PLAIN, value->name);
	table_text(table, STYLE_TYPE, type);
	table_text(table, STYLE_FAINT, measured ? measured : "");
}

static json_t *known_json(const void *item, void *unused)
{
	const struct known_value *known = item;

	return value_json(known->value, known->shapes);
}

void view_known_values(struct out *out, const GArray *values, const struct shapes *model,
		       bool with_ids)
{
	g_autoptr(GPtrArray) items = g_ptr_array_new();
	g_autoptr(Table) table = table_new(out, with_ids ? "rnll" : "lll");

	for (guint i = 0; i < values->len && !out_stopped(out); i++) {
		struct known_value *known = &g_array_index(values, struct known_value, i);

		if (out->json) {
			g_ptr_array_add(items, known);
			continue;
		}
		if (with_ids && known->shapes == model)
			table_printf(table, STYLE_FAINT, "%%%u", known->value->id);
		else if (with_ids)
			table_text(table, STYLE_FAINT, "let");
		value_row(table, known->shapes, known->value);
	}
	if (out->json)
		out_json_list(out, json_object(), "values", items, known_json, NULL);
}

void list_values(struct out *out, struct shapes *shapes, const char *label,
		 struct value *const *values, size_t count)
{
	out_label(out, label, LABEL_WIDTH);
	g_autoptr(Table) table = table_new(out, "lll");

	if (!count)
		out_line(out, "none");
	for (size_t i = 0; i < count && !out_stopped(out); i++)
		value_row(table, shapes, values[i]);
}
