#include "views/culprits.h"

#include "ir/graph/error.h"
#include "views/spell.h"

#include <inttypes.h>

enum {
	LABEL_WIDTH = 11,
	LISTED_LINES = 12,
};

static json_t *point_json(const struct history *history, struct history_point point)
{
	const struct change *change = history_numbered(history, point.number);

	return json_pack("{sI sI so ss? so}", "number", (json_int_t)point.number, "rewrite",
			 (json_int_t)point.index + 1, "command", json_text(change->command), "pass",
			 change_pass_of(change, point.index), "reason",
			 json_text(change_rewrite(change, point.index)->reason));
}

static json_t *bisection_json(const struct bisection_report *report)
{
	json_t *suspects = json_array();

	for (guint i = 0; i < report->n_suspects; i++)
		json_array_append_new(suspects, point_json(report->history, report->suspects[i]));
	return json_pack("{sO? so so so sI sI}", "guilty",
			 report->n_suspects == 1 ? json_array_get(suspects, 0) : NULL, "suspects",
			 suspects, "failure", json_text(report->failure), "diff",
			 report->diff ? diff_json(report->diff) : json_null(), "rewrites",
			 (json_int_t)report->rewrites, "checks", (json_int_t)report->checks);
}

static void print_point(struct out *out, const char *label, const struct history *history,
			struct history_point point)
{
	const struct change *change = history_numbered(history, point.number);
	const char *pass = change_pass_of(change, point.index);
	g_autofree char *what = g_strdup_printf("%s%s%s", pass ? pass : "", pass ? ": " : "",
						change_rewrite(change, point.index)->reason);

	out_label(out, label, LABEL_WIDTH);
	out_printf(out, STYLE_FAINT, "%u.%u  ", point.number, point.index + 1);
	out_wrapped(out, STYLE_BOLD, what);
	out_newline(out);
}

void view_bisection(struct out *out, const struct bisection_report *report)
{
	guint count = report->n_suspects;

	if (out->json) {
		out_json(out, bisection_json(report));
		return;
	}
	if (!count) {
		out_line(out, "the check passes, so no rewrite is guilty");
		return;
	}
	for (guint i = 0; i < MIN(count, LISTED_LINES); i++)
		print_point(out,
			    i           ? ""
			    : count > 1 ? "suspects"
					: "guilty",
			    report->history, report->suspects[i]);
	if (count > LISTED_LINES)
		out_line(out, "%*sand %u more", LABEL_WIDTH, "", count - LISTED_LINES);
	if (count > 1)
		out_field(out, "", LABEL_WIDTH, STYLE_PLAIN,
			  "the graphs between these cannot be tested");
	out_field(out, "failure", LABEL_WIDTH, STYLE_PLAIN, report->failure);
	print_diff(out, report->diff, LISTED_LINES);
	out_line(out, "%u check%s for %u rewrite%s; the graph is now just before %s",
		 report->checks, plural(report->checks), report->rewrites, plural(report->rewrites),
		 count > 1 ? "the first" : "it");
}

static json_t *reduction_json(const struct reduction_report *report)
{
	json_t *nodes = json_array();

	for_each_graph_node (node, report->graph)
		if (report->failure)
			json_array_append_new(nodes, node_json(node, NULL));
	return json_pack("{so so so so sI sI so sI ss?}", "failure", json_text(report->failure),
			 "file", json_text(report->file), "inputs_file", json_text(report->inputs),
			 "command", json_text(report->command), "nodes_before",
			 (json_int_t)report->nodes_before, "nodes_after",
			 (json_int_t)report->graph->n_live_nodes, "nodes", nodes, "checks",
			 (json_int_t)report->checks, "stopped", report->stopped);
}

/* TorchScript has a node for each constant argument, which the line of its reader shows. */
static uint64_t count_arguments(const struct graph *graph)
{
	uint64_t count = 0;

	for_each_graph_node (node, graph)
		count += node->op == OP_PRIM_CONSTANT;
	return count < graph->n_live_nodes ? count : 0;
}

static void print_nodes(struct out *out, const struct graph *graph)
{
	g_autoptr(GString) line = g_string_new(NULL);
	uint64_t arguments = count_arguments(graph);

	if (graph->n_live_nodes - arguments > LISTED_LINES)
		return;
	for_each_graph_node (node, graph) {
		if (arguments && node->op == OP_PRIM_CONSTANT)
			continue;
		g_string_printf(line, "@%u  ", node->id);
		append_node_line(line, node);
		out_field(out, "", LABEL_WIDTH, STYLE_PLAIN, line->str);
	}
	if (arguments)
		out_line(out, "%*sand %" PRIu64 " constant%s", LABEL_WIDTH, "", arguments,
			 plural((gint64)arguments));
}

void view_reduction(struct out *out, const struct reduction_report *report)
{
	uint64_t count = report->graph->n_live_nodes;

	if (out->json) {
		out_json(out, reduction_json(report));
		return;
	}
	if (!report->failure) {
		out_line(out, "the check passes, so there is nothing to reduce");
		return;
	}
	out_field(out, "failure", LABEL_WIDTH, STYLE_PLAIN, report->failure);
	out_label(out, "reduced", LABEL_WIDTH);
	out_printf(out, STYLE_BOLD, "%" PRIu64 " -> %" PRIu64 " node%s", report->nodes_before,
		   count, plural((gint64)count));
	out_printf(out, STYLE_PLAIN, " in %u check%s", report->checks, plural(report->checks));
	if (report->stopped)
		out_printf(out, STYLE_WARNING, ", until %s",
			   !strcmp(report->stopped, "interrupt") ? "Ctrl-C" : "the time limit");
	out_newline(out);
	print_nodes(out, report->graph);
	out_label(out, "wrote", LABEL_WIDTH);
	out_line(out, "%s%s%s", report->file, report->inputs ? " and " : "",
		 report->inputs ? report->inputs : "");
	out_label(out, "reproduce", LABEL_WIDTH);
	out_line(out, "%s", report->command);
}
