#include "views/verdict.h"

#include "views/diff.h"
#include "views/difference.h"
#include "views/spell.h"

#include <inttypes.h>

enum {
	LISTED_OUTPUTS = 12,
	LISTED_NAMES = 6,
	LABEL_WIDTH = 9,
};

static gint by_name(gconstpointer a, gconstpointer b)
{
	return strcmp(a, b);
}

static json_t *sizes_json(const struct outcome *outcome)
{
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(outcome->sizes), by_name);
	json_t *sizes = json_object();

	for (const GList *name = names; name; name = name->next)
		json_object_set_new(
			sizes, name->data,
			json_integer(*(int64_t *)g_hash_table_lookup(outcome->sizes, name->data)));
	return sizes;
}

/* "batch=1, height=224"; empty if no size is open. */
static char *sizes_text(const struct outcome *outcome)
{
	json_auto_t *sizes = sizes_json(outcome);
	GString *text = g_string_new(NULL);
	const char *name;
	json_t *size;
	int count = 0;

	json_object_foreach (sizes, name, size) {
		if (count++ < LISTED_NAMES)
			g_string_append_printf(text, "%s%s=%" PRId64, text->len ? ", " : "", name,
					       (int64_t)json_integer_value(size));
	}
	if (count > LISTED_NAMES)
		g_string_append_printf(text, " and %d more", count - LISTED_NAMES);
	return g_string_free(text, false);
}

char *outcome_skip_text(const struct outcome *outcome)
{
	g_autofree char *sizes = sizes_text(outcome);

	return outcome->skipped ? g_strdup_printf("not compared at %s: %s",
						  *sizes ? sizes : "one size", outcome->skipped)
				: NULL;
}

char *verdict_text(const struct verdict *verdict)
{
	const struct outcome *outcome = verdict_complaint(verdict);
	const struct compared_value *wrong = verdict->first.value ? &verdict->first : NULL;
	g_autofree char *sizes = sizes_text(outcome);
	g_autofree char *at = *sizes ? g_strconcat(" at ", sizes, NULL) : g_strdup("");

	if (outcome->failure)
		return g_strdup_printf("the graph no longer runs%s: %s", at, outcome->failure);
	for (guint i = 0; !wrong; i++)
		if (differs(&outcome_output(outcome, i)->difference))
			wrong = outcome_output(outcome, i);
	g_autofree char *how = difference_text(&wrong->difference);

	return g_strdup_printf("%s differs%s: %s", wrong->name, at, how);
}

static json_t *outcome_json(const struct outcome *outcome)
{
	json_t *outputs = json_array();

	for (guint i = 0; i < outcome->outputs->len; i++)
		json_array_append_new(outputs,
				      difference_json(outcome_output(outcome, i)->name,
						      &outcome_output(outcome, i)->difference));
	return json_pack("{so so so so}", "sizes", sizes_json(outcome), "outputs", outputs,
			 "failure", json_text(outcome->failure), "skipped",
			 json_text(outcome->skipped));
}

static json_t *verdict_json(const struct verdict *verdict)
{
	const struct compared_value *first = &verdict->first;
	json_t *runs = json_array();
	json_t *at_first =
		first->value ? difference_json(first->name, &first->difference) : json_null();

	if (first->value)
		json_object_set_new(at_first, "node",
				    first->value->producer ? node_json(first->value->producer, NULL)
							   : json_null());
	if (first->value)
		json_object_set_new(at_first, "iteration",
				    verdict->round < 0 ? json_null()
						       : json_integer(verdict->round));
	for (int i = 0; i < verdict->count; i++)
		json_array_append_new(runs, outcome_json(&verdict->outcomes[i]));
	return json_pack("{sb so so so so}", "agrees", verdict->agrees, "first", at_first,
			 "weights", json_texts(verdict->weights), "runs", runs, "remarks",
			 json_texts(verdict->remarks));
}

/* In a long list, those that differ have the first claim to a row. */
static void print_outputs(struct out *out, const struct outcome *outcome)
{
	guint count = outcome->outputs->len, wrong = 0, shown = 0;
	struct table *table = table_new(out, "lrrrl");

	for (guint i = 0; i < count; i++)
		wrong += differs(&outcome_output(outcome, i)->difference);
	guint spare = LISTED_OUTPUTS - MIN(wrong, LISTED_OUTPUTS);

	table_text(table, STYLE_FAINT, "output");
	table_difference_titles(table);
	table_text(table, STYLE_FAINT, "");
	for (guint i = 0; i < count && shown < LISTED_OUTPUTS; i++) {
		const struct compared_value *output = outcome_output(outcome, i);
		bool is_wrong = differs(&output->difference);

		if (!is_wrong && !spare)
			continue;
		spare -= !is_wrong;
		shown++;
		table_text(table, STYLE_PLAIN, output->name);
		table_difference(table, &output->difference);
		table_text(table, STYLE_ERROR, is_wrong ? "differs" : "");
	}
	table_free(table);
	if (shown < count)
		out_line(out, "  and %u more, of which %u differ", count - shown,
			 wrong - MIN(wrong, LISTED_OUTPUTS));
}

static void print_outcome(struct out *out, const struct outcome *outcome)
{
	g_autofree char *sizes = sizes_text(outcome);

	if (*sizes) {
		out_printf(out, STYLE_BOLD, "at %s", sizes);
		out_newline(out);
	}
	out_pad(out, *sizes ? 2 : 0);
	if (outcome->outputs->len) {
		print_outputs(out, outcome);
		return;
	}
	g_autofree char *why = outcome->failure
				       ? g_strconcat("it no longer runs: ", outcome->failure, NULL)
				       : g_strconcat("not compared: ", outcome->skipped, NULL);

	out_wrapped(out, outcome->failure ? STYLE_ERROR : STYLE_FAINT, why);
	out_newline(out);
}

static void print_first(struct out *out, const struct compared_value *first, int64_t round)
{
	g_autofree char *how = difference_text(&first->difference);
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_assign(line, first->name);
	if (round >= 0)
		g_string_append_printf(line, ", in iteration %" PRId64, round);
	out_field(out, "first", LABEL_WIDTH, STYLE_BOLD, line->str);
	if (first->value->producer) {
		g_string_printf(line, "@%u  ", first->value->producer->id);
		append_node_line(line, first->value->producer);
		out_field(out, "", LABEL_WIDTH, STYLE_PLAIN, line->str);
	}
	out_field(out, "", LABEL_WIDTH, STYLE_PLAIN, how);
}

static void print_weights(struct out *out, const GPtrArray *weights)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint i = 0; i < MIN(weights->len, LISTED_NAMES); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)weights->pdata[i]);
	if (weights->len > LISTED_NAMES)
		g_string_append_printf(text, " and %u more", weights->len - LISTED_NAMES);
	out_field(out, "weights", LABEL_WIDTH, STYLE_PLAIN,
		  g_string_append(text, weights->len > 1 ? " differ" : " differs")->str);
}

void view_verdict(struct out *out, const struct verdict *verdict)
{
	if (out->json) {
		out_json(out, verdict_json(verdict));
		return;
	}
	for (int i = 0; i < verdict->count; i++)
		print_outcome(out, &verdict->outcomes[i]);
	for (guint i = 0; i < verdict->remarks->len; i++)
		out_field(out, "note", LABEL_WIDTH, STYLE_FAINT, verdict->remarks->pdata[i]);
	if (verdict->weights->len)
		print_weights(out, verdict->weights);
	if (verdict->first.value)
		print_first(out, &verdict->first, verdict->round);
	if (verdict->agrees) {
		out_text(out, STYLE_GOOD, "the graph agrees with the one that was loaded");
		out_text(out, STYLE_PLAIN, verdict->weights->len ? ", on these inputs" : "");
		out_newline(out);
	}
}
