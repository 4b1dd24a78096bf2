#include "views/overview.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"
#include "passes/census.h"
#include "views/listing.h"
#include "views/signature.h"
#include "views/spell.h"
#include "views/table.h"
#include "views/words.h"

#include <inttypes.h>

enum {
	READABLE_SCOPES = 60,
	SCOPE_FIGURES = 24, /* what a row needs beside its path */
};

const char *model_path(const struct graph *graph)
{
	return ((const struct data_file *)graph->files->pdata[0])->path;
}

static const char *format_title(const struct graph *graph)
{
	if (graph_is_paddle(graph))
		return strcmp(graph->format, FORMAT_NAME_PIR) ? "Paddle ProgramDesc" : "Paddle PIR";
	if (!graph_is_torch(graph))
		return "ONNX";
	return strcmp(graph->format, "pt2") ? "TorchScript" : "torch.export";
}

static json_t *census_json(const struct graph *graph, const struct census *census)
{
	return json_pack("{so ss sI sI}", "file", json_text(model_path(graph)), "format",
			 graph->format, "nodes", (json_int_t)census->nodes, "parameters",
			 (json_int_t)census->parameters);
}

void view_banner(struct out *out, const struct graph *graph)
{
	g_auto(Census) census = census_take(graph);
	g_autofree char *name = g_path_get_basename(model_path(graph));
	int opset = graph_opset(graph, DOMAIN_ONNX);

	if (out->json) {
		out_json(out, census_json(graph, &census));
		return;
	}
	out_text(out, STYLE_BOLD, name);
	out_printf(out, STYLE_PLAIN, ": %s", format_title(graph));
	if (opset)
		out_printf(out, STYLE_PLAIN, " opset %d", opset);
	out_line(out, ", %" PRIu64 " node%s, %s parameter%s", census.nodes, plural(census.nodes),
		 count_word(census.parameters).text, plural(census.parameters));
}

static GPtrArray *fed_inputs(const struct graph *graph)
{
	GPtrArray *inputs = g_ptr_array_new();

	for (uint32_t i = 0; i < graph->main->n_inputs; i++)
		if (graph->main->inputs[i]->kind == VALUE_INPUT)
			g_ptr_array_add(inputs, graph->main->inputs[i]);
	return inputs;
}

static const char *domain_name(const char *domain)
{
	return *domain ? domain : "ai.onnx";
}

static json_t *bindings_json(const struct graph *graph)
{
	json_t *bindings = json_object();

	for (uint32_t i = 0; i < graph->n_bindings; i++)
		json_object_set_new(bindings, graph->bindings[i].symbol,
				    json_integer(graph->bindings[i].size));
	return bindings;
}

static json_t *info_json(const struct graph *graph, struct shapes *shapes,
			 const struct census *census, const GPtrArray *inputs)
{
	json_t *info = census_json(graph, census), *ops = json_object(), *opsets = json_object();
	const struct node *ret = &graph->main->ret;

	for (guint i = 0; i < census->ops->len; i++) {
		const struct op_count *op = &g_array_index(census->ops, struct op_count, i);

		json_set_named(ops, op->name, json_integer(op->count));
	}
	for (uint32_t i = 0; i < graph->n_opsets; i++)
		json_set_named(opsets, domain_name(graph->opsets[i].domain),
			       json_integer(graph->opsets[i].version));
	json_object_update_new(info,
			       json_pack("{so so so so so sI sI sI so}", "inputs",
					 values_json(VALUES_OF(inputs), shapes), "outputs",
					 values_json(ret->in, ret->n_in, shapes), "ops", ops,
					 "opsets", opsets, "producer", json_text(graph->producer),
					 "nested_nodes", (json_int_t)census->nested_nodes,
					 "functions", (json_int_t)census->functions,
					 "parameter_bytes", (json_int_t)census->parameter_bytes,
					 "bindings", bindings_json(graph)));
	return info;
}

/* An item of a list that wraps between items, never inside one. */
static void list_item(struct out *out, const char *text, bool first)
{
	if (!first)
		out_text(out, STYLE_PLAIN, ",");
	if (!first && out->column + text_width(text) + 2 > out->width)
		out_newline(out);
	out_pad(out, MAX(LABEL_WIDTH, out->column + !first));
	out_text(out, STYLE_PLAIN, text);
}

static void print_origin(struct out *out, const struct graph *graph)
{
	const struct data_file *file = graph->files->pdata[0];

	out_label(out, "file", LABEL_WIDTH);
	if (file->unavailable)
		out_line(out, "none: %s", file->unavailable);
	else
		out_line(out, "%s, %s", file->path, bytes_word(data_file_size(file)).text);
	out_label(out, "format", LABEL_WIDTH);
	out_text(out, STYLE_PLAIN, format_title(graph));
	if (!strcmp(graph->format, FORMAT_NAME_PIR))
		out_printf(out, STYLE_PLAIN, ", version %" PRId64, graph->format_version);
	else if (!strcmp(graph->format, "onnx"))
		out_printf(out, STYLE_PLAIN, " IR %" PRId64, graph->format_version);
	else if (!strcmp(graph->format, "pt2"))
		out_printf(out, STYLE_PLAIN, " (pt2), schema %" PRId64, graph->format_version);
	else if (graph_is_torch(graph))
		out_printf(out, STYLE_PLAIN, ", method %s", graph->main->name);
	for (uint32_t i = 0; i < graph->n_opsets; i++) {
		const struct opset *opset = &graph->opsets[i];
		g_autofree char *text = g_strdup_printf(
			"%s %" PRId64, *opset->domain ? opset->domain : "opset", opset->version);

		list_item(out, text, false);
	}
	out_newline(out);
	if (graph->producer && *graph->producer) {
		out_label(out, "producer", LABEL_WIDTH);
		out_line(out, "%s%s%s", graph->producer, graph->producer_version ? " " : "",
			 graph->producer_version ? graph->producer_version : "");
	}
}

static void print_counts(struct out *out, const struct census *census)
{
	out_label(out, "nodes", LABEL_WIDTH);
	out_printf(out, STYLE_PLAIN, "%" PRIu64, census->nodes);
	if (census->nested_nodes)
		out_printf(out, STYLE_PLAIN, ", %" PRIu64 " of them in blocks",
			   census->nested_nodes);
	if (census->functions)
		out_printf(out, STYLE_PLAIN, "; %" PRIu64 " function%s", census->functions,
			   plural(census->functions));
	out_newline(out);
	out_label(out, "parameters", LABEL_WIDTH);
	out_printf(out, STYLE_PLAIN, "%s in %" PRIu64 " tensor%s, %s",
		   count_word(census->parameters).text, census->weights, plural(census->weights),
		   bytes_word(census->parameter_bytes).text);
	if (census->constant_bytes)
		out_printf(out, STYLE_PLAIN, "; %s in Constant nodes",
			   bytes_word(census->constant_bytes).text);
	out_newline(out);
}

static void print_symbols(struct out *out, const struct graph *graph, struct shapes *shapes)
{
	const GArray *symbols = shapes_input_symbols(shapes);

	for (uint32_t i = 0; i < graph->n_bindings; i++) {
		out_label(out, i ? "" : "bound", LABEL_WIDTH);
		out_line(out, "%s = %" PRId64, graph->bindings[i].symbol, graph->bindings[i].size);
	}
	for (guint i = 0, shown = 0; i < symbols->len; i++) {
		const struct input_symbol *symbol = &g_array_index(symbols, struct input_symbol, i);

		if (!symbol->spelling)
			continue;
		out_label(out, shown++ ? "" : "symbols", LABEL_WIDTH);
		out_line(out, "%s is \"%s\" in the file", dim_as_symbol(symbol->symbol)->name,
			 symbol->spelling);
	}
}

/* Arguments that torch.export has built into the graph. */
static void print_fixed_inputs(struct out *out, const struct graph *graph)
{
	const struct notes *notes = strcmp(graph->format, "pt2") ? NULL : graph->notes;

	for (size_t i = 0; notes && i < notes->n_properties; i++) {
		out_label(out, i ? "" : "fixed", LABEL_WIDTH);
		out_line(out, "%s = %s", notes->properties[i].key, notes->properties[i].value);
	}
}

void view_info(struct out *out, const struct graph *graph, struct shapes *shapes)
{
	g_auto(Census) census = census_take(graph);
	g_autoptr(GPtrArray) inputs = fed_inputs(graph);

	if (out->json) {
		out_json(out, info_json(graph, shapes, &census, inputs));
		return;
	}
	print_origin(out, graph);
	print_counts(out, &census);
	list_values(out, shapes, "inputs", VALUES_OF(inputs));
	print_fixed_inputs(out, graph);
	print_traced_samples(out, graph);
	list_values(out, shapes, "outputs", graph->main->ret.in, graph->main->ret.n_in);
	print_output_members(out, graph, shapes);
	print_symbols(out, graph, shapes);
	out_label(out, "ops", LABEL_WIDTH);
	for (guint i = 0; i < census.ops->len; i++) {
		const struct op_count *op = &g_array_index(census.ops, struct op_count, i);
		g_autofree char *text = g_strdup_printf("%s %" PRIu64, op->name, op->count);

		list_item(out, text, !i);
	}
	out_line(out, "%s", census.ops->len ? "" : "none");
}

void view_inputs(struct out *out, const struct graph *graph, struct shapes *shapes)
{
	g_autoptr(GPtrArray) inputs = fed_inputs(graph);

	if (out->json) {
		out_json(out, json_pack("{so so}", "inputs", values_json(VALUES_OF(inputs), shapes),
					"bindings", bindings_json(graph)));
		return;
	}
	list_values(out, shapes, "inputs", VALUES_OF(inputs));
	print_symbols(out, graph, shapes);
}

void view_interface(struct out *out, const struct graph *graph, struct shapes *shapes)
{
	g_autoptr(GPtrArray) inputs = fed_inputs(graph);
	const struct node *ret = &graph->main->ret;

	if (out->json) {
		out_json(out, json_pack("{sI so so}", "nodes", (json_int_t)graph->n_live_nodes,
					"inputs", values_json(VALUES_OF(inputs), shapes), "outputs",
					values_json(ret->in, ret->n_in, shapes)));
		return;
	}
	out_label(out, "nodes", LABEL_WIDTH);
	out_line(out, "%" PRIu64, graph->n_live_nodes);
	list_values(out, shapes, "inputs", VALUES_OF(inputs));
	list_values(out, shapes, "outputs", ret->in, ret->n_in);
}

static uint32_t readable_depth(const GArray *counts, uint32_t top)
{
	guint at_depth[MAX_SCOPE_DEPTH + 2] = { 0 }, shown = 0;
	uint32_t depth = top;

	for (guint i = 0; i < counts->len; i++)
		at_depth[g_array_index(counts, struct scope_count, i).scope->depth]++;
	/* One line says nothing, so a lone scope is opened however many children it has. */
	for (; depth <= MAX_SCOPE_DEPTH; depth++) {
		if (shown + at_depth[depth] > READABLE_SCOPES && shown > depth - top)
			break;
		shown += at_depth[depth];
	}
	return depth - top;
}

static json_t *scope_json(const void *item, void *unused)
{
	const struct scope_count *count = item;

	return json_pack("{so sI sI}", "name", json_text(count->scope->path), "nodes",
			 (json_int_t)count->nodes, "parameters", (json_int_t)count->parameters);
}

/* Of a path that is longer than a terminal's line, an end that `scope:` still takes. */
static const char *path_shown(const struct out *out, const struct scope *scope, int indent)
{
	const char *end = scope->path;

	if (!out->is_terminal || indent + text_width(end) <= out->width)
		return end;
	while (end < scope->name && indent + text_width(end) > out->width - SCOPE_FIGURES)
		end = strchr(end, '.') + 1;
	return end;
}

static void print_scopes(struct out *out, const GPtrArray *shown, uint32_t top)
{
	g_autoptr(Table) table = table_new(out, "lrr");

	table_text(table, STYLE_FAINT, "scope");
	table_text(table, STYLE_FAINT, "nodes");
	table_text(table, STYLE_FAINT, "parameters");
	for (guint i = 0; i < shown->len && !out_stopped(out); i++) {
		const struct scope_count *count = shown->pdata[i];
		int indent = 2 * (int)(count->scope->depth - top);
		const char *path = path_shown(out, count->scope, indent);

		table_printf(table, STYLE_PLAIN, "%*s%s%s", indent, "",
			     path == count->scope->path ? "" : "...", path);
		table_printf(table, STYLE_PLAIN, "%" PRIu64, count->nodes);
		table_text(table, STYLE_PLAIN,
			   count->parameters ? count_word(count->parameters).text : "");
	}
}

void view_scopes(struct out *out, const GArray *counts, uint64_t depth)
{
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	uint32_t top = MAX_SCOPE_DEPTH;

	for (guint i = 0; i < counts->len; i++)
		top = MIN(top, g_array_index(counts, struct scope_count, i).scope->depth);
	if (!depth)
		depth = out->json ? MAX_SCOPE_DEPTH : readable_depth(counts, top);
	for (guint i = 0; i < counts->len; i++) {
		struct scope_count *count = &g_array_index(counts, struct scope_count, i);

		if (count->scope->depth - top < depth)
			g_ptr_array_add(shown, count);
	}
	if (out->json) {
		out_json_list(out, json_object(), "scopes", shown, scope_json, NULL);
	} else if (!counts->len) {
		out_line(out, "the model names no module scopes");
	} else {
		print_scopes(out, shown, top);
		if (shown->len < counts->len) {
			out_printf(out, STYLE_FAINT,
				   "%u more lie deeper; name a scope, or use --depth",
				   counts->len - shown->len);
			out_newline(out);
		}
	}
}
