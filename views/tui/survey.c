#include "views/tui/survey.h"

#include "passes/check.h"
#include "passes/profile.h"
#include "views/tui/commands.h"
#include "views/tui/cursor.h"

struct survey {
	uint64_t problems_version, costs_version;
	struct problems *problems;
	GHashTable *by_node;
	guint errors;
	int visited; /* the index of a problem, or -1 */

	struct figures *costs;
	GString *sample;
};

void survey_open(struct tui *tui)
{
	tui->survey = g_new(struct survey, 1);
	*tui->survey = (struct survey){
		.by_node =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.visited = -1,
		.sample = g_string_new(NULL),
	};
}

void survey_close(struct tui *tui)
{
	g_clear_pointer(&tui->survey->problems, problems_free);
	g_hash_table_unref(tui->survey->by_node);
	g_free(tui->survey->costs);
	g_string_free(tui->survey->sample, true);
	g_clear_pointer(&tui->survey, g_free);
}

static bool problems_are_due(const struct tui *tui)
{
	return tui->survey->problems_version != tui->version;
}

static void find_problems(struct tui *tui)
{
	struct survey *survey = tui->survey;

	shapes_infer_all(tui->now.shapes);
	struct problems *problems =
		interrupted ? NULL : check_model(tui->now.graph, tui->now.shapes);

	if (!problems)
		return;
	g_clear_pointer(&survey->problems, problems_free);
	g_hash_table_remove_all(survey->by_node);
	for (guint i = 0; i < problems->list->len; i++) {
		const struct problem *problem = problems_at(problems, i);
		GPtrArray *own = g_hash_table_lookup(survey->by_node, problem->node);

		if (!own)
			g_hash_table_insert(survey->by_node, (gpointer)problem->node,
					    own = g_ptr_array_new());
		g_ptr_array_add(own, (gpointer)problem);
	}
	survey->problems = problems;
	survey->errors = count_errors(problems);
	survey->problems_version = tui->version;
}

const struct chore problems_chore = { problems_are_due, find_problems };

const struct problems *survey_problems(const struct tui *tui)
{
	return problems_are_due(tui) ? NULL : tui->survey->problems;
}

const GPtrArray *survey_problems_of(const struct tui *tui, const struct node *node)
{
	return problems_are_due(tui) ? NULL : g_hash_table_lookup(tui->survey->by_node, node);
}

guint survey_errors(const struct tui *tui)
{
	return tui->survey->errors;
}

void survey_visit_problem(struct tui *tui, int direction)
{
	struct survey *survey = tui->survey;

	if (problems_are_due(tui))
		find_problems(tui);
	int count = problems_are_due(tui) ? 0 : (int)survey->problems->list->len;

	if (!count) {
		tui_say(tui, STYLE_PLAIN, "%s", interrupted ? "interrupted" : "no problems");
		return;
	}
	if (survey->visited < 0 || survey->visited >= count)
		survey->visited = direction > 0 ? -1 : 0;
	survey->visited = (survey->visited + direction + count) % count;
	const struct problem *problem = problems_at(survey->problems, survey->visited);

	if (problem->node && problem->node->op != OP_RETURN && node_is_live(problem->node))
		cursor_jump(tui, (struct spot){ problem->node });
	tui_say(tui, problem->severity == SEVERITY_ERROR ? STYLE_ERROR : STYLE_WARNING,
		"problem %d of %d: %s", survey->visited + 1, count, problem->message);
}

static bool costs_are_due(const struct tui *tui)
{
	return tui->survey->costs_version != tui->version;
}

static void describe_sample(GString *text, const struct cost *cost)
{
	g_string_truncate(text, 0);
	for (guint i = 0; i < cost->symbols->len; i++) {
		dim_t symbol = g_array_index(cost->symbols, dim_t, i);

		if (dim_as_symbol(symbol)->kind == SYMBOL_INPUT)
			g_string_append_printf(text, "%s%s=%" G_GINT64_FORMAT, text->len ? " " : "",
					       dim_as_symbol(symbol)->name,
					       sample_size(&cost->sample, symbol));
	}
	if (!text->len && cost->symbols->len)
		g_string_append(text, "sample sizes");
}

static void find_costs(struct tui *tui)
{
	struct survey *survey = tui->survey;
	g_autoptr(Cost) cost = cost_of_nodes(tui->now.graph, tui->now.shapes, NULL);

	if (!cost)
		return;
	for (uint32_t id = 0; tui->now.profile && id < tui->now.profile->n_nodes; id++)
		cost->by_node[id].seconds = tui->now.profile->by_node[id].seconds;
	g_free(survey->costs);
	survey->costs = g_steal_pointer(&cost->by_node);
	describe_sample(survey->sample, cost);
	survey->costs_version = tui->version;
}

const struct chore costs_chore = { costs_are_due, find_costs };

const struct figures *survey_costs(const struct tui *tui)
{
	return costs_are_due(tui) ? NULL : tui->survey->costs;
}

const char *survey_sample(const struct tui *tui)
{
	return costs_are_due(tui) ? NULL : tui->survey->sample->str;
}
