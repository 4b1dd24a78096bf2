/* Listing, naming and applying passes. */
#include "repl/command.h"
#include "repl/faults/verifying.h"
#include "repl/pipeline.h"
#include "repl/runner.h"
#include "repl/tolerance.h"
#include "views/words.h"

#include <inttypes.h>

enum {
	SUMMARY_COLUMN = 35
};

static char *option_text(const struct pass_option *option)
{
	static const char *const forms[] = { "N", "SIZE", "SEL" };
	g_autofree char *fallback = option->kind == OPTION_BYTES
					    ? g_strdup(bytes_word((double)option->fallback).text)
					    : g_strdup_printf("%" PRId64, option->fallback);

	if (option->kind == OPTION_TEXT)
		return g_strdup_printf("%s=%s: %s", option->name, option->form, option->summary);
	if (option->kind == OPTION_SELECTOR || !option->fallback)
		return g_strdup_printf("%s=%s: %s", option->name, forms[option->kind],
				       option->summary);
	return g_strdup_printf("%s=%s: %s (%s)", option->name, forms[option->kind], option->summary,
			       fallback);
}

static void print_entry(struct out *out, const char *name, enum style style, const char *text)
{
	out_printf(out, STYLE_OP, "  %s", name);
	out_pad(out, MAX(SUMMARY_COLUMN, out->column + 1));
	out_wrapped(out, style, text);
	out_newline(out);
}

static void print_passes(struct repl *repl, const GPtrArray *pipelines)
{
	struct out *out = repl->out;

	out_text(out, STYLE_BOLD, "Passes");
	out_newline(out);
	for (const struct pass *const *pass = all_passes; *pass; pass++) {
		print_entry(out, (*pass)->name, STYLE_PLAIN, (*pass)->summary);
		for_each_option (option, *pass) {
			g_autofree char *text = option_text(option);

			print_entry(out, "", STYLE_TYPE, text);
		}
	}
	out_text(out, STYLE_BOLD, "Pipelines");
	out_newline(out);
	for (guint i = 0; i < pipelines->len; i++) {
		const struct pipeline *pipeline =
			g_hash_table_lookup(repl->pipelines, pipelines->pdata[i]);
		g_autofree char *words = g_strjoinv(" ", pipeline->words);
		const char *own = pipeline->repeats ? "until none has work left" : "once each";

		print_entry(out, pipelines->pdata[i], STYLE_PLAIN,
			    pipeline->summary ? pipeline->summary : own);
		print_entry(out, "", STYLE_FAINT, words);
	}
}

static json_t *pipeline_json(const struct repl *repl, const char *name)
{
	const struct pipeline *pipeline = g_hash_table_lookup(repl->pipelines, name);
	json_t *words = json_array();

	for (char **word = pipeline->words; *word; word++)
		json_array_append_new(words, json_text(*word));
	return json_pack("{ss ss? so sb}", "name", name, "summary", pipeline->summary, "passes",
			 words, "repeats", pipeline->repeats);
}

static json_t *pass_json(const struct pass *pass)
{
	json_t *options = json_array();

	for_each_option (option, pass)
		json_array_append_new(options, json_pack("{ss ss so}", "name", option->name,
							 "summary", option->summary, "default",
							 option->kind >= OPTION_SELECTOR
								 ? json_null()
								 : json_integer(option->fallback)));
	return json_pack("{ss ss so}", "name", pass->name, "summary", pass->summary, "options",
			 options);
}

static bool passes_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(GPtrArray) names = pipeline_names(repl);

	if (!repl->out->json) {
		print_passes(repl, names);
		return true;
	}
	json_t *passes = json_array(), *pipelines = json_array();

	for (const struct pass *const *pass = all_passes; *pass; pass++)
		json_array_append_new(passes, pass_json(*pass));
	for (guint i = 0; i < names->len; i++)
		json_array_append_new(pipelines, pipeline_json(repl, names->pdata[i]));
	out_json(repl->out, json_pack("{so so}", "passes", passes, "pipelines", pipelines));
	return true;
}

const struct command cmd_passes = {
	.name = "passes",
	.topic = "Rewrite",
	.summary = "list the passes and pipelines, with their options",
	.details = "nndb-passes(7) says when each applies.",
	.example = "passes",
	.run = passes_run,
};

/* The words are borrowed. Free the list. */
static char **words_from(const struct args *args, guint first)
{
	char **words = g_new0(char *, args_count(args) + 1);

	for (guint i = first; i < args_count(args); i++)
		words[i - first] = (char *)args_word(args, i);
	return words;
}

static void complete_plan(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	complete_pass(repl, earlier, words);
	g_ptr_array_extend_and_steal(words, pipeline_names(repl));
	for (guint i = 0; i < earlier->len; i++) {
		const struct pass *pass = pass_find(earlier->pdata[i]);

		if (!pass)
			continue;
		for_each_option (option, pass) {
			g_autofree char *word = g_strconcat(option->name, "=", NULL);

			g_ptr_array_add(words, (char *)g_intern_string(word));
		}
	}
}

/* What the user gives comes later, and so counts. */
static GArray *session_options(const struct repl *repl)
{
	GArray *options = option_values_new();
	int cuda = repl->engines->settings.cuda;
	struct option_value device = { g_strdup("device") };

	device.text = cuda < 0 ? g_strdup("cpu") : g_strdup_printf("cuda:%d", cuda);
	return g_array_append_val(options, device);
}

static bool compute(void *repl, const GPtrArray *values, value_visitor visit, void *context,
		    GError **err)
{
	return runner_visit(repl, values, visit, context, err);
}

static bool pass_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char **words = words_from(args, 0);
	g_autoptr(GArray) options = session_options(repl);
	g_autoptr(Plan) plan = stepper_check_idle(repl->stepper, err)
				       ? plan_parse(repl, words, options, err)
				       : NULL;
	bool steps = args_flag(args, "step");
	g_autoptr(GError) failure = NULL;
	g_autoptr(Verifier) verifier = NULL;

	if (!plan || !verifier_for_pass(repl, args, &verifier, err))
		return false;
	g_autofree char *listed = g_strjoinv(" ", words),
			*text = g_strconcat("pass ", listed, NULL);
	struct change *change = history_begin(repl->history, text);

	/* Whoever steps gets to see the rewrites that lead up to a failure. */
	plan->computer = (struct computer){ compute, repl };
	if (!plan_run(plan, options, repl->history, &failure))
		change->failure = g_strdup(failure->message);
	if (!keep_going(err) || (verifier && !verify_passes(repl, verifier, err))) {
		history_abandon(repl->history);
		return false;
	}
	repl_note_all(repl, change->remarks);
	stepper_start(repl->stepper,
		      plan->parts->len == 1 && !strchr(*words, '=') ? *words : "pass", steps);
	if (!stepper_advance(repl->stepper, steps ? STRIDE_REWRITES : STRIDE_ALL, 0, err))
		return false;
	/* The graph has changed, so it is too late to give up. */
	interrupted = false;
	view_progress(repl->out, repl->graph, change, change->done, stepper_where(repl->stepper));
	return true;
}

const struct command cmd_pass = {
	.name = "pass",
	.topic = "Rewrite",
	.summary = "apply passes and pipelines",
	.details = "A word such as limit=1M sets that option for all of them. The graph is checked "
		   "after each pass, and a failure rolls the whole command back; one of --verify "
		   "keeps the passes before it.",
	.example = "pass --step simplify",
	.params = { { "NAME", .repeats = true, .complete = complete_plan } },
	.flags = { { "step", .summary = "pause before the first rewrite" },
		   { "verify", .summary = "run after each pass, and roll back one that differs" },
		   TOLERANCE_FLAGS },
	.traits = CMD_NEEDS_GRAPH,
	.run = pass_run,
};

static bool pipeline_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autofree char **words = words_from(args, 1);

	if (!pipeline_define(repl, args_word(args, 0), words, args_flag(args, "repeat"), err))
		return false;
	if (repl->out->json)
		out_json(repl->out, pipeline_json(repl, args_word(args, 0)));
	return true;
}

const struct command cmd_pipeline = {
	.name = "pipeline",
	.topic = "Rewrite",
	.summary = "give a name to a list of passes",
	.details = "The list may hold options and other pipelines. To keep one, put the command in "
		   "~/.config/nndb/init.",
	.example = "pipeline deploy simplify to-half keep=op:Softmax",
	.params = { { "NAME" }, { "PASS", .repeats = true, .complete = complete_plan } },
	.flags = { { "repeat", .summary = "run them until none has work left" } },
	.run = pipeline_run,
};
