/* Recording what runs, and making a program of it. */
#include "ir/formats/file_name.h"
#include "ir/graph/suggest.h"
#include "repl/lets.h"
#include "repl/runner.h"
#include "repl/selector.h"
#include "views/overview.h"
#include "views/tracing.h"

#define ACTIONS "start|stop|reset|back"
#define DEFAULT_PREFIX "t"

static void view_state(struct repl *repl, const char *done)
{
	struct trace_state state = { repl->recording, .done = done, .is_trace = repl->is_trace };

	if (repl->recording)
		state.census = recording_census(repl->recording);
	view_trace_state(repl->out, state);
}

static bool start(struct repl *repl, const struct args *args, GError **err)
{
	if (repl->recording)
		return fail(err, "a recording is under way; `trace stop` or `trace reset` ends it");
	repl->recording = recording_new();
	repl->n_recordings++;
	runner_begin_recording(repl);
	view_state(repl, "recording what `run` and `let` compute, until `trace stop`");
	return true;
}

static bool reset(struct repl *repl, const struct args *args, GError **err)
{
	const char *done = repl->recording ? "the recording is discarded" : NULL;

	g_clear_pointer(&repl->recording, recording_free);
	view_state(repl, done);
	return true;
}

static bool back(struct repl *repl, const struct args *args, GError **err)
{
	if (!repl->is_trace || !repl_set_aside(repl))
		return fail(err, repl->is_trace ? "no model was loaded before this trace"
						: "the graph is no trace, so there is no way back");
	if (!stepper_check_idle(repl->stepper, err) || !repl_may_drop_trace(repl, err))
		return false;
	repl_close_trace(repl);
	view_banner(repl->out, repl->graph);
	return true;
}

/* Of the model's values that a selector names, if the recording has them all. */
static bool find_selected(struct repl *repl, const char *text, bool is_fetch, GArray *found)
{
	g_autoptr(Selection) selection =
		runner_is_recorded(repl) ? selector_apply(repl->graph, repl->shapes, text, NULL)
					 : NULL;
	g_autoptr(GPtrArray) values = selection ? selection_values(selection) : NULL;

	for (guint i = 0; values && i < values->len; i++)
		if (!recording_find(repl->recording, values->pdata[i]))
			return false;
	for (guint i = 0; values && i < values->len; i++) {
		const struct value *value = values->pdata[i];
		/* As `print` shows it, and not as a later write in place leaves it. */
		struct port port = { is_fetch && value->producer && !value_is_model_output(value)
					     ? recording_snapshot(repl->recording, value, false)
					     : NULL,
				     value->name };

		port.value = port.value ? port.value : recording_find(repl->recording, value);
		g_array_append_val(found, port);
	}
	return values && values->len;
}

/* Appends what the text stands for, each with its own name. */
static bool find_ports(struct repl *repl, const char *text, bool is_fetch, struct arena *arena,
		       GArray *found)
{
	const struct let *let = lets_find(repl, text);
	struct port port = { let && let->datum->taped_in == repl->n_recordings ? let->datum->taped
									       : NULL,
			     arena_strdup(arena, text) };

	if (!port.value && find_selected(repl, text, is_fetch, found))
		return true;
	if (!port.value)
		port.value = recording_named(repl->recording, text);
	if (!port.value && names_tensor_file(text)) {
		g_autofree char *file = g_path_get_basename(text);

		port.name = arena_copy(arena, file, strrchr(file, '.') - file);
		port.value = recording_named(repl->recording, port.name);
	}
	if (port.value)
		g_array_append_val(found, port);
	return port.value;
}

static bool refuse_name(struct repl *repl, const char *name, GError **err)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(Selection) selection =
		repl->graph ? selector_apply(repl->graph, repl->shapes, name, NULL) : NULL;
	struct suggestion near = { name };

	if (lets_find(repl, name) || (selection && !selection_is_empty(selection)))
		return fail(err, "%s is not in the recording: no recorded op has read or made it",
			    name);
	recording_list_names(repl->recording, names);
	for (guint i = 0; i < names->len; i++)
		suggest(&near, names->pdata[i]);
	g_autofree char *hint = suggestion_text(&near);

	return fail(err, "the recording has no value `%s`%s", name, hint);
}

/* X or X=NAME, or several with commas. A name that has those signs itself wins. */
static bool take_port(struct repl *repl, const char *text, bool is_fetch, struct arena *arena,
		      GArray *ports, GError **err)
{
	const char *equals = strrchr(text, '=');
	g_autofree char *source = g_strndup(text, equals ? (size_t)(equals - text) : strlen(text));
	g_auto(GStrv) parts = g_strsplit(text, ",", -1);
	guint before = ports->len;

	if (find_ports(repl, text, is_fetch, arena, ports))
		return true;
	if (g_strv_length(parts) > 1) {
		for (char **part = parts; *part; part++)
			if (!take_port(repl, *part, is_fetch, arena, ports, err))
				return false;
		return true;
	}
	if (!equals || !find_ports(repl, source, is_fetch, arena, ports))
		return refuse_name(repl, source, err);
	if (!equals[1])
		return fail(err, "a name must follow `%s`", text);
	if (ports->len > before + 1)
		return fail(err, "%s stands for %u values, which cannot all be named %s", source,
			    ports->len - before, equals + 1);
	g_array_index(ports, struct port, before).name = arena_strdup(arena, equals + 1);
	return true;
}

static bool take_ports(struct repl *repl, const struct args *args, const char *flag,
		       struct arena *arena, GArray *ports, GError **err)
{
	g_autoptr(GPtrArray) words = args_flag_all(args, flag);

	for (guint i = 0; i < words->len; i++)
		if (!take_port(repl, words->pdata[i], !strcmp(flag, "fetch"), arena, ports, err))
			return false;
	return true;
}

static void warn(struct repl *repl, const struct trace *trace)
{
	enum {
		MOST_WARNINGS = 8
	};
	guint n_shown = 0;

	for (enum dependence dependence = ON_DATA; dependence; dependence--) {
		for (guint i = 0; i < trace->frozen->len && n_shown < MOST_WARNINGS; i++) {
			const struct frozen *frozen =
				&g_array_index(trace->frozen, struct frozen, i);

			if (frozen->dependence != dependence)
				continue;
			g_autofree char *text = frozen_text(frozen);

			repl_warn(repl, text);
			n_shown++;
		}
	}
	if (trace->frozen->len > MOST_WARNINGS)
		repl_note(repl, "%u more are frozen; --json lists them all",
			  trace->frozen->len - MOST_WARNINGS);
	repl_note_all(repl, trace->remarks);
}

static bool stop(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(GArray) feeds = g_array_new(false, false, sizeof(struct port));
	g_autoptr(GArray) fetches = g_array_new(false, false, sizeof(struct port));
	const char *prefix = args_flag(args, "prefix");
	struct trace_request request = { feeds, fetches, prefix ? prefix : DEFAULT_PREFIX };
	g_auto(Arena) arena = { 0 };
	g_auto(Trace) trace = { 0 };

	if (!repl->recording)
		return fail(err, "nothing is being recorded; `trace start` begins");
	if (repl->graph && !runner_paused_at(repl) && !stepper_check_idle(repl->stepper, err))
		return false;
	if (!take_ports(repl, args, "feed", &arena, feeds, err) ||
	    !take_ports(repl, args, "fetch", &arena, fetches, err) ||
	    !recording_finish(repl->recording, request, &trace, err))
		return false;
	uint64_t recorded = recording_census(repl->recording).ops;

	if (runner_paused_at(repl))
		repl_note(repl, "the paused run is ended");
	g_clear_pointer(&repl->recording, recording_free);
	repl_open_trace(repl, g_steal_pointer(&trace.graph));
	/* The graph is in place, so it is too late to give up. */
	interrupted = false;
	view_trace(repl->out,
		   (struct trace_report){ repl->shapes, &trace, recorded, repl_set_aside(repl),
					  repl_has_edits_aside(repl) });
	warn(repl, &trace);
	return true;
}

static bool trace_run(struct repl *repl, const struct args *args, GError **err)
{
	if (repl->complaint)
		return fail(err, "a check cannot use `trace`");
	static bool (*const actions[])(struct repl *, const struct args *,
				       GError **) = { start, stop, reset, back };
	const char *action = args_word(args, 0);

	for_each_flag (flag, args->command)
		if (args_flag(args, flag->name) && g_strcmp0(action, "stop") != 0)
			return fail(err, "--%s goes with `trace stop`", flag->name);
	if (action)
		return actions[parse_choice(action, ACTIONS, NULL)](repl, args, err);
	view_state(repl, NULL);
	return true;
}

const struct command cmd_trace = {
	.name = "trace",
	.topic = "Deploy",
	.summary = "record what runs, and make a static program of it",
	.details = "After `trace start`, each op that `run` or `let` computes is recorded, with "
		   "branches resolved and loops unrolled. `trace stop` makes the graph of what the "
		   "fetches need, in which data that is not fed is a parameter; `save` writes it, "
		   "and `trace back` returns to the model as it was. `trace reset` discards the "
		   "recording.",
	.example = "trace start; run; trace stop --feed image=x --fetch is:output=y",
	.params = { { "ACTION", ARG_CHOICE, .optional = true, .choices = ACTIONS } },
	.flags = { { "feed", .value = { "X[=NAME]", ARG_OPERAND },
		     .summary = "make it an input; may repeat (the model's inputs)" },
		   { "fetch", .value = { "Y[=NAME]", ARG_OPERAND },
		     .summary = "make it an output; may repeat (the last results)" },
		   { "prefix", .value = { "P" },
		     .summary = "name the other values P0, P1 and so on (" DEFAULT_PREFIX ")" } },
	.run = trace_run,
};
