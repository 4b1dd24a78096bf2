#include "views/drawing/labels/labeller.h"

#include "views/spell.h"

enum {
	FACT_LINES = 4,
	OP_COLUMNS = 32,
};

const char *fit_name(const struct labeller *labeller, const char *name)
{
	return text_fit(labeller->arena, name, NAME_COLUMNS);
}

const char *fit_op(const struct labeller *labeller, const struct op_type *type)
{
	return text_fit(labeller->arena, *type->name ? type->name : "?", OP_COLUMNS);
}

bool fact_has_unknowns(const struct fact *fact)
{
	return fact->kind == TYPE_UNKNOWN || (fact->kind == TYPE_TENSOR && !fact_is_complete(fact));
}

/* Slices end at the largest integers, whose nineteen digits nobody counts. */
char *short_type_text(const struct labeller *labeller, const char *prefix,
		      const struct value *value)
{
	g_autofree char *plain = value_text(labeller->shapes, value);
	GString *text = g_string_new(plain);

	g_string_replace(text, "[9223372036854775807]", "[2^63-1]", 0);
	g_string_replace(text, "[-9223372036854775807]", "[1-2^63]", 0);
	g_string_replace(text, "[-9223372036854775808]", "[-2^63]", 0);
	return g_string_free(g_string_prepend(text, prefix), false);
}

void add_fact_lines(const struct labeller *labeller, struct lines *lines, const char *prefix,
		    const struct value *value)
{
	const struct fact *fact = shapes_fact(labeller->shapes, value);
	g_autofree char *text = short_type_text(labeller, prefix, value);

	lines_wrap(lines, fact_has_unknowns(fact) ? LINE_WARNING : LINE_DETAIL, text, FACT_LINES);
}
