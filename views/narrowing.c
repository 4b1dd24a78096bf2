#include "views/narrowing.h"

#include "ir/graph/error.h"
#include "views/spell.h"
#include "views/table.h"

#include <inttypes.h>

enum {
	MOST_ROWS = 20,
	NUMBERS_WIDTH = 52,
};

#define LOSS(report, index) (&g_array_index((report)->losses, struct narrowing, index))

static void write_json(struct out *out, const struct narrowing_report *report)
{
	json_t *values = json_array(), *weights = json_array();

	for (guint i = 0; i < report->losses->len; i++) {
		const struct narrowing *loss = LOSS(report, i);

		json_array_append_new(value_constant(loss->value) ? weights : values,
				      json_pack("{sosIsIsIsfsf}", "name",
						json_text(loss->value->name), "count",
						(json_int_t)loss->count, "overflow",
						(json_int_t)loss->overflowing, "vanish",
						(json_int_t)loss->vanishing, "largest",
						loss->largest, "smallest", loss->smallest));
	}
	out_json(out, json_pack("{sssoso}", "dtype", dtype_name(report->dtype), "values", values,
				"weights", weights));
}

static void table_count(struct table *table, enum style style, int64_t count)
{
	if (count)
		table_printf(table, style, "%" PRId64, count);
	else
		table_text(table, STYLE_FAINT, "-");
}

static void write_table(struct out *out, const struct narrowing_report *report, bool all)
{
	static const char *const titles[] = { "value",   "overflow", "vanish", "of",
					      "largest", "smallest", "" };
	g_autoptr(Table) table = table_new(out, "lrrrrrl");

	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		table_text(table, STYLE_FAINT, titles[i]);
	for (guint i = 0; i < report->losses->len && (all || i < MOST_ROWS); i++) {
		const struct narrowing *loss = LOSS(report, i);
		g_autofree char *label =
			value_label(loss->value, all ? G_MAXINT : out->width - NUMBERS_WIDTH);

		table_text(table, STYLE_PLAIN, label);
		table_count(table, STYLE_ERROR, loss->overflowing);
		table_count(table, STYLE_WARNING, loss->vanishing);
		table_count(table, STYLE_FAINT, loss->count);
		table_printf(table, STYLE_PLAIN, "%.3g", loss->largest);
		table_printf(table, STYLE_PLAIN, "%.3g", loss->smallest);
		table_text(table, STYLE_FAINT, value_constant(loss->value) ? "weight" : "");
	}
}

void view_narrowing(struct out *out, const struct narrowing_report *report, bool all)
{
	guint count = report->losses->len, n_weights = 0;

	if (out->json) {
		write_json(out, report);
		return;
	}
	for (guint i = 0; i < count; i++)
		n_weights += value_constant(LOSS(report, i)->value) != NULL;
	if (count)
		write_table(out, report, all);
	if (count > MOST_ROWS && !all)
		out_line(out, "... and %u more; `--all` shows them", count - MOST_ROWS);
	out_printf(out, count ? STYLE_PLAIN : STYLE_GOOD,
		   "%u of %u value%s and %u of %u weight%s would overflow or vanish in %s",
		   count - n_weights, report->n_values, plural(report->n_values), n_weights,
		   report->n_weights, plural(report->n_weights), dtype_name(report->dtype));
	out_newline(out);
}
