#include "views/difference.h"

#include "views/elements.h"

#include <inttypes.h>
#include <math.h>

double relative_shown(const struct difference *difference)
{
	return difference->nonfinite ? INFINITY : difference->relative;
}

static double cosine_shown(const struct difference *difference)
{
	return difference->nonfinite ? NAN : difference->cosine;
}

struct word error_word(double error)
{
	struct word word = { "-" };

	if (!isnan(error))
		g_snprintf(word.text, sizeof(word.text), error && error < 1e-3 ? "%.1e" : "%.3g",
			   error);
	return word;
}

static void append_worst(GString *text, const struct difference *difference)
{
	if (difference->count > 1) {
		g_string_append_printf(text, "%" PRId64 " of %" PRId64 " elements differ%s",
				       difference->beyond, difference->count,
				       difference->beyond == 1 ? "s" : "");
		if (difference->nonfinite)
			g_string_append_printf(text, ", %" PRId64 " by a NaN or an infinity",
					       difference->nonfinite);
		for (int axis = 0; axis < difference->rank; axis++)
			g_string_append_printf(text, "%s%" PRId64, axis ? ", " : "; at [",
					       difference->place[axis]);
		g_string_append(text, "] ");
	}
	g_string_append_printf(text, "it is %s against %s", difference->elements[0],
			       difference->elements[1]);
}

char *difference_text(const struct difference *difference)
{
	GString *text = g_string_new(NULL);

	if (*difference->member)
		g_string_printf(text, "in %s, ", difference->member);
	if (difference->mismatch == MISMATCH_ELEMENTS)
		append_worst(text, difference);
	else if (!differs(difference))
		g_string_append(text, difference->max_abs ? "within tolerance" : "equal");
	else if (g_str_equal(difference->types[0], difference->types[1]))
		g_string_append(text, "the keys differ");
	else
		g_string_append_printf(text, "it is %s against %s", difference->types[0],
				       difference->types[1]);
	return g_string_free(text, false);
}

void table_difference_titles(struct table *table)
{
	table_text(table, STYLE_FAINT, "max abs");
	table_text(table, STYLE_FAINT, "relative");
	table_text(table, STYLE_FAINT, "cosine");
}

void table_difference(struct table *table, const struct difference *difference)
{
	enum style style = differs(difference) ? STYLE_WARNING : STYLE_PLAIN;

	table_text(table, style, error_word(difference->max_abs).text);
	table_text(table, style, error_word(relative_shown(difference)).text);
	if (isnan(cosine_shown(difference)))
		table_text(table, style, "-");
	else
		table_printf(table, style, "%.6f", cosine_shown(difference));
}

static json_t *worst_json(const struct difference *difference)
{
	json_t *index = json_array();

	for (int axis = 0; axis < difference->rank; axis++)
		json_array_append_new(index, json_integer(difference->place[axis]));
	return json_pack("{sIsIsIsososos[oo]}", "count", (json_int_t)difference->count, "beyond",
			 (json_int_t)difference->beyond, "nonfinite",
			 (json_int_t)difference->nonfinite, "atol", real_json(difference->atol),
			 "rtol", real_json(difference->rtol), "index", index, "elements",
			 json_text(difference->elements[0]), json_text(difference->elements[1]));
}

json_t *difference_json(const char *name, const struct difference *difference)
{
	static const char *const mismatches[] = {
		[MISMATCH_ELEMENTS] = "elements",
		[MISMATCH_SHAPE] = "shape",
		[MISMATCH_KIND] = "kind",
	};
	json_t *answer = json_pack("{sosbsososo}", "name", json_text(name), "differs",
				   differs(difference), "max_abs", real_json(difference->max_abs),
				   "relative", real_json(relative_shown(difference)), "cosine",
				   real_json(cosine_shown(difference)));

	if (differs(difference))
		json_object_update_new(
			answer,
			json_pack("{sssos[oo]}", "mismatch", mismatches[difference->mismatch],
				  "member",
				  json_text(*difference->member ? difference->member : NULL),
				  "types", json_text(difference->types[0]),
				  json_text(difference->types[1])));
	if (difference->mismatch == MISMATCH_ELEMENTS)
		json_object_update_new(answer, worst_json(difference));
	return answer;
}
