#include "views/signature.h"

#include "ir/graph/bounds.h"
#include "ir/graph/effects.h"
#include "views/listing.h"
#include "views/spell.h"
#include "views/table.h"

enum {
	MAX_ROWS = 40
};

/* A table that appears with its first row. */
struct rows {
	struct out *out;
	const char *label;
	struct table *table;
	int count;
};

static void add_row(struct rows *rows, const char *name, const char *type, const char *remark)
{
	if (!rows->table) {
		out_label(rows->out, rows->label, LABEL_WIDTH);
		rows->table = table_new(rows->out, "lll");
	}
	bool is_last = ++rows->count > MAX_ROWS;

	table_text(rows->table, STYLE_PLAIN, is_last ? "..." : name);
	table_text(rows->table, STYLE_TYPE, is_last ? "" : type);
	table_text(rows->table, STYLE_FAINT, is_last ? "" : remark);
}

static void add_samples(struct rows *rows, const char *name, const struct type *type)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (type->n_samples) {
		append_declared_type(text, type->samples[0].type);
		add_row(rows, name, text->str, "");
	}
	for (uint32_t i = 0; i < type->n_members && rows->count <= MAX_ROWS; i++) {
		if (type->member_names)
			g_string_printf(text, "%s.%s", name, type->member_names[i]);
		else
			g_string_printf(text, "%s.%u", name, i);
		add_samples(rows, text->str, type->members[i]);
	}
}

void print_traced_samples(struct out *out, const struct graph *graph)
{
	struct rows rows = { out, "samples" };

	for (uint32_t i = 0; i < graph->main->n_inputs && rows.count <= MAX_ROWS; i++) {
		const struct value *input = graph->main->inputs[i];

		if (value_declared_type(input) && !input->declared->by_user)
			add_samples(&rows, input->name, input->declared->type);
	}
	g_clear_pointer(&rows.table, table_free);
}

/* The node that packs the value, also within calls; otherwise NULL. */
static const struct node *find_packer(const struct value *value)
{
	for (int depth = 0; value && value->producer && depth <= MAX_NESTING; depth++) {
		const struct node *node = value->producer;
		const struct block *body = node->op == OP_PRIM_CALL ? node_block(node, 0) : NULL;

		if (node->op == OP_PRIM_TUPLE_CONSTRUCT)
			return node;
		/* What else uses a list or a dict may change it. */
		if (value->uses && value->uses->next)
			return NULL;
		if (node->op == OP_PRIM_LIST_CONSTRUCT || node->op == OP_PRIM_DICT_CONSTRUCT)
			return node;
		value = body ? node_input(&body->ret, value_place(value)) : NULL;
	}
	return NULL;
}

static char *member_name(const char *name, const struct node *packer, uint32_t place)
{
	if (packer->op != OP_PRIM_DICT_CONSTRUCT)
		return g_strdup_printf("%s.%u", name, place);
	const struct literal *key = value_literal(packer->in[place - 1], NULL);

	if (key && key->kind == LITERAL_INT)
		return g_strdup_printf("%s.%" G_GINT64_FORMAT, name, key->integer);
	return g_strdup_printf("%s.%s", name, key ? literal_as_string(key, "?") : "?");
}

static void add_members(struct rows *rows, struct shapes *shapes, const char *name,
			const struct node *packer, int depth)
{
	uint32_t step = packer->op == OP_PRIM_DICT_CONSTRUCT ? 2 : 1;

	for (uint32_t i = step - 1; i < packer->n_in && rows->count <= MAX_ROWS; i += step) {
		const struct node *inner = depth < MAX_NESTING ? find_packer(packer->in[i]) : NULL;
		g_autofree char *member = member_name(name, packer, i);

		if (inner && inner->n_in) {
			add_members(rows, shapes, member, inner, depth + 1);
		} else if (packer->in[i]) {
			g_autofree char *type = fact_text(shapes_fact(shapes, packer->in[i]));

			add_row(rows, member, type, packer->in[i]->name);
		}
	}
}

void print_output_members(struct out *out, const struct graph *graph, struct shapes *shapes)
{
	const struct node *ret = &graph->main->ret;
	struct rows rows = { out, "members" };

	for (uint32_t i = 0; i < ret->n_in; i++)
		if (find_packer(ret->in[i]))
			add_members(&rows, shapes, ret->in[i]->name, find_packer(ret->in[i]), 0);
	g_clear_pointer(&rows.table, table_free);
}
