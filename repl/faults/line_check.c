#include "repl/faults/line_check.h"

#include "ir/graph/checkpoint.h"
#include "ir/graph/words.h"
#include "repl/command.h"
#include "repl/run.h"
#include "views/spell.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct line_check {
	struct repl *repl;
	GPtrArray *statements; /* a `run` among them is bare; it gets the candidate's inputs */
	bool wants_watch;      /* no other failure counts */
	bool sets_engines, runs, needs_no_data;
	char *archive;
	bool has_seed;
	uint64_t seed;
};

void line_check_free(struct line_check *check)
{
	g_clear_pointer(&check->statements, g_ptr_array_unref);
	g_free(check->archive);
	g_free(check);
}

static const char *name_of(const struct statement *statement)
{
	return statement->shell ? "!" : g_array_index(statement->words, struct token, 0).text;
}

static bool take_run(struct line_check *check, struct statement *statement, const struct args *args,
		     GError **err)
{
	if (args_flag(args, "step"))
		return fail(err, "a check cannot step through a run");
	if (args_count(args)) {
		g_free(check->archive);
		check->archive = args_path(args, 0);
	}
	check->runs = true;
	check->has_seed |= args_flag(args, "seed") != NULL;
	if (args_flag(args, "seed") &&
	    !parse_count(args_flag(args, "seed"), "the seed", 0, &check->seed, err))
		return false;
	g_array_set_size(statement->words, 1);
	return true;
}

/* A slip of the finger must not pass for the failure that is sought. */
static bool examine(struct line_check *check, struct statement *statement, GError **err)
{
	struct args args = { 0 };
	const char *name = name_of(statement);

	check->sets_engines |= has_word("set device engines source", name);
	check->needs_no_data &= has_word("check assert", name);
	if (statement->shell)
		return true;
	if (has_word("load reload trace tui bisect reduce", name))
		return fail(err, "a check cannot use `%s`", name);
	if (!(args.command = command_find(name, false, err))) {
		g_prefix_error(err,
			       "the check is no line of commands, and a program needs --exec: ");
		return false;
	}
	bool done = args_parse(&args, statement, err) &&
		    (args.command != &cmd_run || take_run(check, statement, &args, err));

	g_ptr_array_unref(args.words);
	return done;
}

static char *with_watches(const struct repl *repl, const char *line)
{
	const GPtrArray *breakpoints = stepper_breakpoints(repl->stepper);
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < breakpoints->len; i++) {
		const struct breakpoint *watch = breakpoints->pdata[i];

		if (watch->alarm)
			append_word(text->len ? text : g_string_append(text, "watch"), watch->text);
	}
	if (!line && !text->len)
		g_string_append(text, "watch nan");
	g_string_append_printf(text, "%s%s", text->len ? "; " : "", line ? line : "run");
	return g_string_free(text, false);
}

struct line_check *line_check_new(struct repl *repl, const char *line, GError **err)
{
	struct line_check *check = g_new(struct line_check, 1);

	*check = (struct line_check){ repl, .wants_watch = line && has_word("nan inf", line),
				      .needs_no_data = true };
	g_autofree char *whole = check->wants_watch ? g_strdup_printf("watch %s; run", line)
						    : with_watches(repl, line);
	bool done = (check->statements = parse_line(whole, repl->variables, err));

	for (guint i = 0; done && i < check->statements->len; i++)
		done = examine(check, check->statements->pdata[i], err);
	if (done && (check->statements->len || fail(err, "the check is empty")))
		return check;
	line_check_free(check);
	return NULL;
}

struct run_start line_check_start(const struct line_check *check, struct run_start otherwise)
{
	return (struct run_start){ check->archive ? check->archive : otherwise.archive,
				   check->has_seed ? check->seed : otherwise.seed };
}

bool line_check_sets_engines(const struct line_check *check)
{
	return check->sets_engines;
}

static void append_start(GString *text, struct run_start start)
{
	if (start.archive)
		append_word(text, start.archive);
	if (start.seed)
		g_string_append_printf(text, " --seed=%" PRIu64, start.seed);
}

static void append_statement(GString *text, const struct statement *statement,
			     struct run_start start)
{
	static const char *const arrows[] = { [TO_FILE] = " >", [TO_END_OF_FILE] = " >>" };

	if (statement->shell)
		g_string_append_printf(text, "!%s", statement->shell);
	for (guint i = 0; i < statement->words->len; i++)
		append_word(text, g_array_index(statement->words, struct token, i).text);
	if (!strcmp(name_of(statement), "run"))
		append_start(text, start);
	if (statement->redirection == TO_PIPE)
		g_string_append_printf(text, " | %s", statement->target.text);
	else if (statement->redirection)
		append_word(g_string_append(text, arrows[statement->redirection]),
			    statement->target.text);
}

char *line_check_text(const struct line_check *check, struct run_start start)
{
	GString *text = g_string_new(NULL);

	if (start.archive && !check->runs && !check->needs_no_data)
		append_start(g_string_append(text, "run"), start);
	for (guint i = 0; i < check->statements->len; i++)
		append_statement(g_string_append(text, text->len ? "; " : ""),
				 check->statements->pdata[i], start);
	return g_string_free(text, false);
}

static bool run_with_inputs(struct repl *trial, const struct statement *statement,
			    struct run_start start)
{
	g_autoptr(GString) line = g_string_new(NULL);

	if (strcmp(name_of(statement), "run") != 0)
		return run_statement(trial, statement, NULL);
	append_statement(line, statement, start);
	return run_line(trial, line->str, NULL);
}

/* One try of the check. */
struct hearing {
	struct repl trial;
	struct finding *finding;
	guint statement;
	guint old_nodes; /* those that the check makes itself have other ids in each try */
};

static void add_sign(struct hearing *hearing, const char *kind, const struct node *node)
{
	struct finding *finding = hearing->finding;
	bool is_old = node && node->id < hearing->old_nodes;

	if (!finding->signs->len && is_old)
		finding->node = node;
	g_ptr_array_add(finding->signs, g_strdup_printf("%u %s %s %" PRId64, hearing->statement,
							kind, node ? node->type->name : "",
							is_old ? (int64_t)node->id : -1));
}

static void hear_watch(struct hearing *hearing, const struct run_state *state)
{
	const char *found = state->raised & ALARM_NAN   ? "NaN"
			    : state->raised & ALARM_INF ? "an infinity"
							: "a magnitude past the limit";
	g_autofree char *kind =
		g_strconcat(found, state->source ? value_role(state->source) : NULL, NULL);
	GString *message = g_string_new(NULL);

	g_string_printf(message, "%s in %s, from @%u %s", found,
			state->alarming ? state->alarming->name : "an output", state->last->id,
			state->last->type->name);
	if (state->source)
		g_string_append_printf(message, ", and already in the %s %s",
				       value_role(state->source), state->source->name);
	finding_set(hearing->finding, RESULT_FAILS, g_string_free(message, false));
	hearing->finding->rounds = g_array_copy(state->rounds);
	hearing->finding->is_about_model = true;
	add_sign(hearing, kind, state->last);
}

static const struct node *node_numbered(const struct graph *graph, int64_t id)
{
	return id >= 0 && id < graph->nodes->len ? graph_node(graph, id) : NULL;
}

static const struct node *producer_named(const struct graph *graph, const char *name)
{
	for (guint id = 0; name && id < graph->values->len; id++)
		if (graph_value(graph, id)->producer && value_is_live(graph_value(graph, id)) &&
		    !strcmp(graph_value(graph, id)->name, name))
			return graph_value(graph, id)->producer;
	return NULL;
}

/* Each error of `check` is a failure of its own. So is each first value that differs. */
static void hear_verdict(struct hearing *hearing, const json_t *answer)
{
	const json_t *problems = json_object_get(answer, "problems"), *problem;
	const json_t *first = json_object_get(json_object_get(answer, "first"), "name");
	const struct graph *graph = hearing->trial.graph;
	struct finding *finding = hearing->finding;
	size_t i;

	finding->is_about_model = true;
	json_array_foreach(problems, i, problem)
	{
		const json_t *id = json_object_get(problem, "node_id");

		if (g_strcmp0(json_string_value(json_object_get(problem, "severity")), "error"))
			continue;
		if (!i)
			finding_set(
				finding, RESULT_FAILS,
				g_strdup(json_string_value(json_object_get(problem, "message"))));
		add_sign(hearing, json_string_value(json_object_get(problem, "kind")),
			 node_numbered(graph, json_is_integer(id) ? json_integer_value(id) : -1));
	}
	if (finding->signs->len)
		return;
	add_sign(hearing, json_is_string(first) ? json_string_value(first) : "verdict", NULL);
	const struct node *node = producer_named(graph, json_string_value(first));

	finding->node = node && node->id < hearing->old_nodes ? node : NULL;
	if (json_is_string(first))
		finding_set(finding, RESULT_FAILS,
			    g_strdup_printf("%s differs", json_string_value(first)));
}

/* Sizes, counts and what follows a semicolon change with a cut, while the cause stays. */
static void hear_error(struct hearing *hearing, const char *command)
{
	const char *message = hearing->trial.complaint->str, *at = strchr(message, '@');
	g_autoptr(GString) cause = g_string_new(NULL);
	const struct node *node =
		at && g_ascii_isdigit(at[1])
			? node_numbered(hearing->trial.graph, g_ascii_strtoll(at + 1, NULL, 10))
			: NULL;
	const char *colon = node ? strstr(at, ": ") : NULL;

	for (const char *c = colon ? colon : message; *c && *c != ';'; c++)
		if (g_ascii_isalpha(*c))
			g_string_append_c(cause, *c);
	add_sign(hearing, cause->str, node);
	hearing->finding->is_about_model = node || has_word("pass save source !", command);
}

static void hear_quit(struct hearing *hearing, int status)
{
	g_autofree char *kind = g_strdup_printf("the check quits with status %d", status);

	if (status <= 0)
		return;
	finding_set(hearing->finding,
		    status == STATUS_UNTESTABLE ? RESULT_UNTESTABLE : RESULT_FAILS, g_strdup(kind));
	add_sign(hearing, kind, NULL);
}

/* Gives whether the check goes on. */
static bool hear(struct hearing *hearing, const struct statement *statement, struct run_start start)
{
	struct repl *trial = &hearing->trial;
	struct finding *finding = hearing->finding;
	size_t size = 0;
	char *text = NULL;
	struct out out = repl_out(trial, open_memstream(&text, &size), false);

	out.json = true;
	trial->out = &out;
	bool done = run_with_inputs(trial, statement, start);
	const struct run_state *paused = runner_paused_state(trial);

	trial->out = NULL;
	fclose(out.stream);
	g_free(finding->output);
	finding->output = g_strchomp(text);
	const char *last_line = strrchr(text, '\n');
	json_auto_t *answer = done ? NULL : json_loads(last_line ? last_line : text, 0, NULL);

	if (!done)
		finding_set(finding, RESULT_FAILS, g_strdup(trial->complaint->str));
	if (!done && answer && strcmp(name_of(statement), "source") != 0)
		hear_verdict(hearing, answer);
	else if (!done)
		hear_error(hearing, name_of(statement));
	else if (paused && paused->halt == HALT_WATCH)
		hear_watch(hearing, paused);
	else if (trial->quitting)
		hear_quit(hearing, trial->quit_status);
	return finding->result == RESULT_PASSES && !trial->quitting && !interrupted;
}

/* Notes, pipes and shell commands write past the command's own stream. */
static int silence(FILE *stream)
{
	int kept = fcntl(fileno(stream), F_DUPFD_CLOEXEC, 3);
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	fflush(stream);
	if (kept >= 0)
		dup2(nowhere, fileno(stream));
	close(nowhere);
	return kept;
}

static void end_silence(FILE *stream, int kept)
{
	fflush(stream);
	if (kept < 0)
		return;
	dup2(kept, fileno(stream));
	close(kept);
}

bool line_check_try(struct line_check *check, struct engines *engines,
		    const struct candidate *candidate, struct finding *finding, GError **err)
{
	G_GNUC_UNUSED g_auto(Checkpoint) before = checkpoint_take(candidate->graph);
	struct hearing hearing = { .finding = finding, .old_nodes = candidate->graph->nodes->len };
	int output = silence(stdout), errors = silence(stderr);

	repl_open_trial(&hearing.trial, check->repl, candidate->graph, candidate->shapes, engines);
	hearing.trial.origin = candidate->origin;
	runner_assume_start(&hearing.trial, candidate->start);
	while (hearing.statement < check->statements->len &&
	       hear(&hearing, check->statements->pdata[hearing.statement], candidate->start))
		hearing.statement++;
	repl_close_trial(&hearing.trial);
	end_silence(stderr, errors);
	end_silence(stdout, output);
	if (check->wants_watch && finding->result == RESULT_FAILS && !finding->rounds)
		finding->result = RESULT_UNTESTABLE;
	return keep_going(err);
}
