#include "repl/pipeline.h"

#include "ir/graph/suggest.h"
#include "repl/command.h"
#include "repl/scalars.h"
#include "repl/selector.h"

enum {
	MAX_PLAN_WORDS = 4096
};

static void pipeline_free(gpointer data)
{
	g_strfreev(((struct pipeline *)data)->words);
	g_free(data);
}

static struct pipeline *pipeline_new(char *const *words, bool repeats, const char *summary)
{
	return g_memdup2(&(struct pipeline){ g_strdupv((char **)words), repeats, summary },
			 sizeof(struct pipeline));
}

GHashTable *pipelines_new(void)
{
	static char *const simplify[] = {
#include "passes/rewrites/simplify.def"
		NULL
	};
	static char *const prepare[] = { "inline-calls",
					 "unpool-constants",
					 "reset-devices",
					 "flatten-inputs",
					 "half-to-float",
					 "set-eval-mode",
					 NULL };
	GHashTable *pipelines =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pipeline_free);

	g_hash_table_insert(
		pipelines, g_strdup("simplify"),
		pipeline_new(simplify, true, "the safe passes, until none has work left"));
	g_hash_table_insert(
		pipelines, g_strdup("prepare"),
		pipeline_new(prepare, false, "make a PyTorch model flat and ready to run"));
	return pipelines;
}

static gint by_name(gconstpointer a, gconstpointer b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *pipeline_names(const struct repl *repl)
{
	g_autofree gpointer *keys = g_hash_table_get_keys_as_array(repl->pipelines, NULL);
	GPtrArray *names = g_ptr_array_new();

	for (gpointer *key = keys; *key; key++)
		g_ptr_array_add(names, *key);
	g_ptr_array_sort(names, by_name);
	return names;
}

const struct pass *pass_find(const char *name)
{
	for (const struct pass *const *pass = all_passes; *pass; pass++)
		if (!strcmp((*pass)->name, name))
			return *pass;
	return NULL;
}

void complete_pass(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	for (const struct pass *const *pass = all_passes; *pass; pass++)
		g_ptr_array_add(words, (char *)(*pass)->name);
}

static void option_value_clear(gpointer data)
{
	struct option_value *value = data;

	g_free(value->name);
	g_free(value->text);
	g_clear_pointer(&value->selection, selection_free);
}

GArray *option_values_new(void)
{
	GArray *options = g_array_new(false, false, sizeof(struct option_value));

	g_array_set_clear_func(options, option_value_clear);
	return options;
}

struct planner {
	struct repl *repl;
	GArray *options;
	int words_left; /* a pipeline that names itself runs out of them */
	GError **err;
};

static const struct pass_option *find_option(const struct plan *plan, const char *name,
					     struct suggestion *near)
{
	const struct pass_option *found = NULL;

	if (plan->pass) {
		for_each_option (option, plan->pass) {
			suggest(near, option->name);
			if (!strcmp(option->name, name))
				return option;
		}
	}
	for (guint i = 0; i < plan->parts->len && !found; i++)
		found = find_option(plan->parts->pdata[i], name, near);
	return found;
}

/* One word cannot be both a list of classes and a selector. */
static bool has_other_kind(const struct plan *plan, const struct pass_option *wanted)
{
	if (plan->pass)
		for_each_option (option, plan->pass)
			if (!strcmp(option->name, wanted->name) && option->kind != wanted->kind)
				return true;
	for (guint i = 0; i < plan->parts->len; i++)
		if (has_other_kind(plan->parts->pdata[i], wanted))
			return true;
	return false;
}

static bool parse_option(struct planner *planner, const struct plan *plan, const char *word)
{
	const char *text = strchr(word, '=') + 1;
	g_autofree char *name = g_strndup(word, text - 1 - word);
	struct suggestion near = { name };
	const struct pass_option *option = find_option(plan, name, &near);
	g_autofree char *hint = suggestion_text(&near);
	struct option_value value = { 0 };
	struct repl *repl = planner->repl;

	if (!option)
		return fail(planner->err, "none of these passes has an option `%s`%s", name, hint);
	if (has_other_kind(plan, option))
		return fail(planner->err,
			    "`%s` means different things to these passes; run them apart", name);
	if (option->kind == OPTION_BYTES && !parse_bytes(text, 1000, &value.number))
		return fail(planner->err, "%s must be a size such as 4096, 64k or 1.5M, not `%s`",
			    name, text);
	if (option->kind == OPTION_NUMBER &&
	    !parse_count(text, name, 0, (uint64_t *)&value.number, planner->err))
		return false;
	if (!planner->options)
		return true;
	if (option->kind == OPTION_TEXT && !option->check(repl->graph, text, planner->err))
		return false;
	if (option->kind == OPTION_TEXT)
		value.text = g_strdup(text);
	if (option->kind == OPTION_SELECTOR &&
	    !(value.selection = selector_apply(repl->graph, repl->shapes, text, planner->err)))
		return false;
	/* A selector that is given twice means the union. */
	for (guint i = 0; value.selection && i < planner->options->len; i++) {
		const struct option_value *earlier =
			&g_array_index(planner->options, struct option_value, i);

		if (earlier->selection && !strcmp(earlier->name, name))
			selection_unite(value.selection, earlier->selection);
	}
	value.name = g_steal_pointer(&name);
	g_array_append_val(planner->options, value);
	return true;
}

static bool unknown_pass(const struct planner *planner, const char *name)
{
	g_autoptr(GPtrArray) pipelines = pipeline_names(planner->repl);
	struct suggestion near = { name };

	for (guint i = 0; i < pipelines->len; i++)
		suggest(&near, pipelines->pdata[i]);
	for (const struct pass *const *pass = all_passes; *pass; pass++)
		suggest(&near, (*pass)->name);
	g_autofree char *hint = suggestion_text(&near);

	return fail(planner->err, "unknown pass `%s`%s", name,
		    *hint ? hint : "; `passes` lists them");
}

/* A pipeline's own options come first, so those around it override them. */
static bool parse_words(struct planner *planner, char *const *words, struct plan *plan)
{
	for (char *const *word = words; *word; word++) {
		const struct pipeline *pipeline =
			g_hash_table_lookup(planner->repl->pipelines, *word);

		if (--planner->words_left < 0)
			return fail(planner->err, "the pipeline contains itself, or over %d passes",
				    MAX_PLAN_WORDS);
		if (strchr(*word, '='))
			continue;
		struct plan *part = plan_new(pass_find(*word));

		g_ptr_array_add(plan->parts, part);
		part->repeats = pipeline && pipeline->repeats;
		if (pipeline ? !parse_words(planner, pipeline->words, part)
			     : !part->pass && !unknown_pass(planner, *word))
			return false;
	}
	if (!plan->parts->len)
		return fail(planner->err, "no pass is named; `passes` lists them");
	for (char *const *word = words; *word; word++)
		if (strchr(*word, '=') && !parse_option(planner, plan, *word))
			return false;
	return true;
}

struct plan *plan_parse(struct repl *repl, char *const *words, GArray *options, GError **err)
{
	g_autoptr(Plan) plan = plan_new(NULL);
	struct planner planner = { repl, options, MAX_PLAN_WORDS, err };

	return parse_words(&planner, words, plan) ? g_steal_pointer(&plan) : NULL;
}

bool pipeline_define(struct repl *repl, const char *name, char *const *words, bool repeats,
		     GError **err)
{
	struct pipeline *old = g_hash_table_lookup(repl->pipelines, name);

	if (!g_ascii_isalpha(*name) ||
	    name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")])
		return fail(err, "`%s` is not a name of letters, digits and dashes", name);
	if (pass_find(name) || (old && old->summary))
		return fail(err, "`%s` is built in; choose another name", name);
	struct pipeline *new = pipeline_new(words, repeats, NULL);

	if (old)
		old = pipeline_new(old->words, old->repeats, NULL);
	g_hash_table_insert(repl->pipelines, g_strdup(name), new);
	g_autoptr(Plan) plan = plan_parse(repl, (char *[]){ (char *)name, NULL }, NULL, err);

	if (plan && old)
		pipeline_free(old);
	else if (old)
		g_hash_table_insert(repl->pipelines, g_strdup(name), old);
	else if (!plan)
		g_hash_table_remove(repl->pipelines, name);
	return plan;
}
