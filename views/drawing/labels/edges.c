#include "views/drawing/labels/edges.h"

#include "views/spell.h"
#include "views/words.h"

enum {
	LABELLED_USES = 3, /* further edges of one value would only repeat its shape */
	SHAPE_COLUMNS = 52,
};

static bool takes_any_order(const struct node *node)
{
	static const enum op ops[] = { OP_ADD, OP_MUL, OP_SUM, OP_MIN,  OP_MAX,
				       OP_AND, OP_OR,  OP_XOR, OP_EQUAL };

	for (size_t i = 0; i < G_N_ELEMENTS(ops); i++)
		if (node->op == ops[i])
			return true;
	return false;
}

static const char *slot_text(const struct labeller *labeller, const struct edge *edge)
{
	const struct node *node = edge->to->node;
	g_autoptr(GString) text = g_string_new(NULL);

	if (!edge->n_slots)
		return NULL;
	if (edge->n_slots == 1 && (!edge->slots[0] || takes_any_order(node)))
		return NULL;
	for (uint32_t i = 0; i < MIN(edge->n_slots, LISTED_SLOTS); i++)
		g_string_append_printf(text, "%s%u", i ? "," : "", edge->slots[i]);
	return arena_printf(labeller->arena, "%s%s", text->str,
			    edge->n_slots > LISTED_SLOTS ? ",…" : "");
}

/* "out 1: " if the box is an op with several outputs. */
static const char *output_prefix(const struct labeller *labeller, const struct box *box,
				 const struct value *value)
{
	for (uint32_t i = 0; box->kind == BOX_OP && box->node->n_out > 1 && i < box->node->n_out;
	     i++)
		if (box->node->out[i] == value)
			return arena_printf(labeller->arena, "out %u: ", i);
	return "";
}

/* [batch,3,224,224] */
static const char *sizes_text(const struct labeller *labeller, const struct fact *fact)
{
	g_autoptr(GString) text = g_string_new(NULL);

	fact_format(text, fact);
	g_string_replace(text, ", ", ",", 0);
	const char *sizes = fact->kind == TYPE_TENSOR ? strchr(text->str, '[') : NULL;

	return text_fit(labeller->arena, sizes && !strchr("].", sizes[1]) ? sizes : text->str,
			SHAPE_COLUMNS);
}

static void label_briefly(const struct labeller *labeller, struct edge *edge,
			  const struct fact *fact)
{
	const char *prefix = output_prefix(labeller, edge->from, edge->values[0]);
	const char *spelling = value_spelling(edge->values[0]);
	g_autofree char *type = short_type_text(labeller, prefix, edge->values[0]);

	edge->sizes = spelling ? text_fit(labeller->arena, spelling, SHAPE_COLUMNS)
			       : sizes_text(labeller, fact);
	if (text_width(type) <= SHAPE_COLUMNS)
		edge->type = text_fit(labeller->arena, type, SHAPE_COLUMNS);
}

void label_edge(const struct labeller *labeller, struct edge *edge, GHashTable *times_shown)
{
	struct lines lines = { labeller->arena, &edge->lines };
	uint32_t listed = edge->n_values > LISTED_VALUES ? 1 : edge->n_values;
	guint times = GPOINTER_TO_UINT(g_hash_table_lookup(times_shown, edge->values[0]));
	bool is_ambiguous = edge->n_values > 1 || edge->from->kind == BOX_FOLD ||
			    (edge->from->kind == BOX_OP && edge->from->node->n_out > 1);

	g_hash_table_insert(times_shown, (void *)edge->values[0], GUINT_TO_POINTER(times + 1));
	edge->slot_text = slot_text(labeller, edge);
	edge->tip = text_fit(labeller->arena, edge->values[0]->name, TIP_COLUMNS);
	edge->is_sizes = listed == edge->n_values;
	for (uint32_t i = 0; i < listed; i++) {
		const struct value *value = edge->values[i];
		const struct fact *fact = shapes_fact(labeller->shapes, value);

		edge->is_sizes &= fact->contents && dtype_is_integer(fact->dtype);
		/* Inference covers only what is in the graph. */
		if (value->kind == VALUE_DETACHED || !node_is_live(value->block->owner))
			continue;
		edge->is_unknown |= fact_has_unknowns(fact);
		if (edge->n_values == 1)
			label_briefly(labeller, edge, fact);
		if (times < LABELLED_USES || is_ambiguous)
			add_fact_lines(labeller, &lines, output_prefix(labeller, edge->from, value),
				       value);
	}
	if (listed < edge->n_values)
		lines_add(&lines, LINE_NAME, "and %u more", edge->n_values - listed);
}
