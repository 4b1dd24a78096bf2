#include "views/tracing.h"

#include "ir/graph/error.h"
#include "passes/census.h"
#include "views/overview.h"
#include "views/spell.h"
#include "views/table.h"
#include "views/words.h"

#include <inttypes.h>

static json_t *let_json(const struct let_row *row)
{
	json_t *json = value_json(row->known.value, row->known.shapes);

	json_object_update_new(
		json, json_pack("{ss so}", "role", "let", "definition", json_text(row->text)));
	return json;
}

void view_lets(struct out *out, const GArray *rows)
{
	g_autoptr(Table) table = table_new(out, "llc");
	json_auto_t *values = json_array();

	for (guint i = 0; i < rows->len; i++) {
		const struct let_row *row = &g_array_index(rows, struct let_row, i);

		if (out->json) {
			json_array_append_new(values, let_json(row));
			continue;
		}
		g_autofree char *type = value_text(row->known.shapes, row->known.value);
		char *contents = strstr(type, "] = ");

		if (contents)
			contents[1] = '\0';
		table_text(table, STYLE_PLAIN, row->known.value->name);
		table_text(table, STYLE_TYPE, type);
		table_text(table, STYLE_FAINT, row->text);
	}
	if (out->json)
		out_json(out, json_pack("{sO s[]}", "values", values, "nodes"));
}

static json_t *state_json(struct trace_state state)
{
	json_t *dialects = json_array();

	for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++)
		if (state.census.has[dialect])
			json_array_append_new(dialects, json_string(dialect_name(dialect)));
	return json_pack("{sb sI sI sI so so sb}", "recording", state.is_recording, "recorded",
			 (json_int_t)state.census.ops, "runs", (json_int_t)state.census.runs,
			 "typed", (json_int_t)state.census.lets, "dialects", dialects, "failure",
			 json_text(state.census.failure), "is_trace", state.is_trace);
}

void view_trace_state(struct out *out, struct trace_state state)
{
	struct recording_census census = state.census;
	const char *separator = " of ";

	if (out->json) {
		out_json(out, state_json(state));
	} else if (state.done) {
		out_line(out, "%s", state.done);
	} else if (!state.is_recording) {
		out_line(out, "not recording; %s",
			 state.is_trace ? "the graph is a trace" : "`trace start` begins");
	} else if (census.failure) {
		out_line(out, "recording, but to no use, as %s", census.failure);
	} else {
		out_printf(out, STYLE_PLAIN, "recording: %" PRIu64 " op%s", census.ops,
			   plural((gint64)census.ops));
		for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
			if (!census.has[dialect])
				continue;
			out_printf(out, STYLE_PLAIN, "%s%s", separator, dialect_title(dialect));
			separator = " and ";
		}
		out_line(out, " so far, from %" PRIu64 " run%s and %" PRIu64 " typed", census.runs,
			 plural((gint64)census.runs), census.lets);
	}
}

char *frozen_text(const struct frozen *frozen)
{
	GString *text = g_string_new(NULL);
	uint64_t times = frozen->times, amount = frozen->amount;

	g_string_printf(text, "the %s @%u %s%s(%s) depends on %s, and is frozen ",
			frozen->kind == FROZEN_LOOP ? "loop" : "branch", frozen->id, frozen->name,
			*frozen->name ? " " : "", frozen->op,
			frozen->dependence == ON_DATA ? "data" : "input sizes");
	if (frozen->kind == FROZEN_LOOP)
		g_string_append_printf(text, "at %" PRIu64 " iteration%s%s", amount,
				       plural((gint64)amount), times > 1 ? " in all" : "");
	else if (!amount || amount == times)
		g_string_append_printf(text, "as %s", amount ? "true" : "false");
	else
		g_string_append_printf(text, "as true %" PRIu64 " of %" PRIu64 " times", amount,
				       times);
	return g_string_free(text, false);
}

static json_t *frozen_json(const struct frozen *frozen)
{
	g_autofree char *message = frozen_text(frozen);
	bool is_loop = frozen->kind == FROZEN_LOOP;

	return json_pack("{ss ss s{sI so so} sI sI so}", "kind", is_loop ? "loop" : "branch",
			 "depends_on", frozen->dependence == ON_DATA ? "data" : "sizes", "node",
			 "id", (json_int_t)frozen->id, "name", json_text(frozen->name), "op",
			 json_text(frozen->op), "times", (json_int_t)frozen->times,
			 is_loop ? "iterations" : "true", (json_int_t)frozen->amount, "message",
			 json_text(message));
}

static json_t *trace_json(struct trace_report report, const char *aside)
{
	const struct graph *graph = shapes_graph(report.shapes);
	const struct block *main = graph->main;
	json_t *warnings = json_array(), *remarks = json_texts(report.trace->remarks);

	for (guint i = 0; i < report.trace->frozen->len; i++)
		json_array_append_new(warnings, frozen_json(&g_array_index(report.trace->frozen,
									   struct frozen, i)));
	return json_pack("{sb ss sI sI so so so so so so}", "recording", false, "format",
			 graph->format, "nodes", (json_int_t)graph->n_live_nodes, "recorded",
			 (json_int_t)report.recorded, "inputs",
			 values_json(main->inputs, main->n_inputs, report.shapes), "outputs",
			 values_json(main->ret.in, main->ret.n_in, report.shapes), "parameters",
			 names_json(main->params, main->n_params), "warnings", warnings, "remarks",
			 remarks, "previous", json_text(aside));
}

void view_trace(struct out *out, struct trace_report report)
{
	const struct graph *graph = shapes_graph(report.shapes);
	const struct block *main = graph->main;
	const char *path = report.aside ? model_path(report.aside) : NULL;
	g_auto(Census) census = census_take(graph);

	if (out->json) {
		out_json(out, trace_json(report, path));
		return;
	}
	out_text(out, STYLE_BOLD, "trace");
	out_line(out, ": %s, %" PRIu64 " node%s of %" PRIu64 " recorded, %s parameter%s",
		 dialect_title(dialect_of_graph(graph)), census.nodes, plural((gint64)census.nodes),
		 report.recorded, count_word((double)census.parameters).text,
		 plural((gint64)census.parameters));
	list_values(out, report.shapes, "inputs", main->inputs, main->n_inputs);
	list_values(out, report.shapes, "outputs", main->ret.in, main->ret.n_in);
	if (!path)
		return;
	g_autofree char *name = g_path_get_basename(path);

	out_printf(out, STYLE_FAINT, "`trace back` returns to %s%s", name,
		   report.has_edits_aside ? ", whose edits are not saved" : "");
	out_newline(out);
}
