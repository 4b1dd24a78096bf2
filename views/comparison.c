#include "views/comparison.h"

#include "ir/graph/error.h"
#include "views/difference.h"
#include "views/spell.h"

enum {
	MOST_WEIGHTS = 8,
	MOST_SOURCES = 8, /* rows that introduce an error */
	SAMPLES = 8,      /* rows that show the trend */
	MOST_NAMED = 3,
	LABEL_END = 10,
	NUMBERS_WIDTH = 44,
};

static const struct pair *pair_at(const GPtrArray *pairs, guint index)
{
	return pairs->pdata[index];
}

static bool introduces(const struct comparison *comparison, const struct pair *pair)
{
	return pair->has_local ? differs(&pair->local) : pair == comparison->first;
}

static json_t *pair_json(const void *item, void *comparison)
{
	const struct pair *pair = item;
	json_t *answer = difference_json(pair->values[OURS]->name, &pair->difference);

	json_object_set_new(answer, "other", json_text(pair->other));
	if (!comparison)
		return answer;
	json_t *local = pair->has_local ? difference_json(NULL, &pair->local) : json_null();

	json_object_del(local, "name");
	json_object_set_new(answer, "introduced", local);
	return answer;
}

static void write_json(struct out *out, const struct comparison *comparison)
{
	const struct pair *pair = comparison->first;
	const struct node *node = pair ? pair->values[OURS]->producer : NULL;
	json_t *first = pair ? pair_json(pair, (void *)comparison) : json_null();
	json_t *names = json_array(), *weights = json_array();

	if (pair)
		json_object_set_new(first, "node", node ? node_json(node, NULL) : json_null());
	for (guint i = 0; i < comparison->weights->len; i++) {
		pair = pair_at(comparison->weights, i);
		json_array_append_new(names, json_text(pair->values[OURS]->name));
		json_array_append_new(weights, pair_json(pair, NULL));
	}
	out_json_list(out,
		      json_pack("{sososososo}", "first", first, "weights", names,
				"weight_differences", weights, "unpaired",
				json_texts(comparison->unpaired[OURS]), "other_unpaired",
				json_texts(comparison->unpaired[THEIRS])),
		      "values", comparison->pairs, pair_json, (void *)comparison);
}

static int by_local_error(const void *a, const void *b, void *pairs)
{
	double first = relative_shown(&pair_at(pairs, *(const guint *)a)->local);
	double second = relative_shown(&pair_at(pairs, *(const guint *)b)->local);

	return (first < second) - (first > second);
}

/* The first difference and its neighbours, the largest sources of error, and some along the way. */
static struct bitset *choose_rows(const struct comparison *comparison, bool all)
{
	guint count = comparison->pairs->len;
	struct bitset *rows = bitset_new(count);
	g_autoptr(GArray) sources = g_array_new(false, false, sizeof(guint));
	g_autoptr(GArray) inexact = g_array_new(false, false, sizeof(guint));

	for (guint i = 0; i < count; i++) {
		const struct pair *pair = pair_at(comparison->pairs, i);

		if (all || count <= 2 * SAMPLES || i + 1 == count)
			bitset_add(rows, i);
		if (pair->difference.max_abs > 0)
			g_array_append_val(inexact, i);
		for (guint k = i - !!i; pair == comparison->first && k <= i + 1 && k < count; k++)
			bitset_add(rows, k);
		if (pair->has_local &&
		    (comparison->first ? differs(&pair->local) : pair->local.max_abs > 0))
			g_array_append_val(sources, i);
	}
	for (guint i = 0; i < SAMPLES && inexact->len; i++)
		bitset_add(rows,
			   g_array_index(inexact, guint, (uint64_t)i * inexact->len / SAMPLES));
	g_array_sort_with_data(sources, by_local_error, comparison->pairs);
	for (guint i = 0; i < MIN(sources->len, MOST_SOURCES); i++)
		bitset_add(rows, g_array_index(sources, guint, i));
	return rows;
}

static void write_table(struct out *out, const struct comparison *comparison, bool all)
{
	g_autoptr(Bitset) rows = choose_rows(comparison, all);
	struct table *table = table_new(out, "llrrrrl");
	bool has_local = false;

	for_each_bit (i, rows)
		has_local |= pair_at(comparison->pairs, i)->has_local;
	table_text(table, STYLE_PLAIN, "");
	table_text(table, STYLE_FAINT, "value");
	table_difference_titles(table);
	table_text(table, STYLE_FAINT, has_local ? "introduced" : "");
	table_text(table, STYLE_FAINT, "");
	for_each_bit (i, rows) {
		const struct pair *pair = pair_at(comparison->pairs, i);
		const char *name = pair->values[OURS]->name;
		g_autofree char *label = value_label(pair->values[OURS],
						     all ? G_MAXINT : out->width - NUMBERS_WIDTH);
		bool is_source = introduces(comparison, pair);

		table_text(table, STYLE_ERROR, is_source ? "!" : "");
		table_text(table, is_source ? STYLE_BOLD : STYLE_PLAIN, label);
		table_difference(table, &pair->difference);
		table_text(table, is_source ? STYLE_ERROR : STYLE_FAINT,
			   pair->has_local ? error_word(relative_shown(&pair->local)).text : "");
		table_text(table, STYLE_FAINT,
			   all && strcmp(name, pair->other) != 0 ? pair->other : "");
	}
	table_free(table);
	if (bitset_count(rows) < comparison->pairs->len)
		out_line(out, "... and %u more; `--all` shows them",
			 comparison->pairs->len - bitset_count(rows));
	out_newline(out);
}

static void write_pair(struct out *out, const char *label, const struct pair *pair)
{
	const struct value *value = pair->values[OURS];
	g_autofree char *text = difference_text(&pair->difference);
	g_autofree char *other = g_strconcat("against ", pair->other, NULL);

	out_label(out, label, LABEL_END);
	out_text(out, STYLE_BOLD, value->name);
	if (value->producer) {
		out_pad(out, out->column + 2);
		print_node_tag(out, value->producer);
	}
	out_newline(out);
	if (value->producer && value->producer->scope && !strchr(value->name, '/')) {
		g_autofree char *scope = g_strconcat("in ", value->producer->scope->path, NULL);

		out_field(out, "", LABEL_END, STYLE_FAINT, scope);
	}
	if (strcmp(value->name, pair->other) != 0)
		out_field(out, "", LABEL_END, STYLE_FAINT, other);
	out_field(out, "", LABEL_END, STYLE_PLAIN, text);
}

static void write_first(struct out *out, const struct comparison *comparison)
{
	guint n_sources = 0, n_heirs = 0;

	write_pair(out, "first", comparison->first);
	if (!introduces(comparison, comparison->first))
		out_field(out, "", LABEL_END, STYLE_PLAIN,
			  "it inherits this from smaller errors before it");
	for (guint i = 0; i < comparison->pairs->len; i++) {
		const struct pair *pair = pair_at(comparison->pairs, i);

		n_sources += introduces(comparison, pair);
		n_heirs += pair->has_local && !differs(&pair->local) && differs(&pair->difference);
	}
	out_label(out, "errors", LABEL_END);
	out_line(out, "introduced at %u value%s%s, inherited by %u", n_sources, plural(n_sources),
		 n_sources ? " (!)" : "", n_heirs);
}

static void write_unpaired(struct out *out, const char *label, const char *whose,
			   const GPtrArray *names, bool all)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!names->len)
		return;
	g_string_printf(text, "%u %s", names->len, whose);
	for (guint i = 0; i < names->len && (all || names->len <= MOST_NAMED); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : ": ",
				       (const char *)names->pdata[i]);
	if (!all && names->len > MOST_NAMED)
		g_string_append_printf(text, ", from %s on", (const char *)names->pdata[0]);
	out_field(out, label, LABEL_END, STYLE_PLAIN, text->str);
}

void view_comparison(struct out *out, const struct comparison *comparison, bool all)
{
	const GPtrArray *weights = comparison->weights;
	GPtrArray *const *unpaired = comparison->unpaired;

	if (out->json) {
		write_json(out, comparison);
		return;
	}
	if (comparison->pairs->len)
		write_table(out, comparison, all);
	out_label(out, "paired", LABEL_END);
	out_line(out, "%u value%s and %u weight%s", comparison->pairs->len,
		 plural(comparison->pairs->len), comparison->n_weights,
		 plural(comparison->n_weights));
	write_unpaired(out, "unpaired", "here", unpaired[OURS], all);
	write_unpaired(out, unpaired[OURS]->len ? "" : "unpaired", "there", unpaired[THEIRS], all);
	for (guint i = 0; i < weights->len && (all || i < MOST_WEIGHTS); i++)
		write_pair(out, "weight", pair_at(weights, i));
	if (!all && weights->len > MOST_WEIGHTS)
		out_line(out, "... and %u more; `--all` shows them", weights->len - MOST_WEIGHTS);
	if (comparison->first) {
		write_first(out, comparison);
		return;
	}
	out_text(out, weights->len ? STYLE_PLAIN : STYLE_GOOD,
		 weights->len ? "no value differs on these inputs"
			      : "no difference beyond tolerance");
	out_newline(out);
}
