#include "views/cost.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"
#include "views/shares.h"
#include "views/spell.h"
#include "views/words.h"

enum {
	LABELS = 12,
	BAR = 12,
	SHORTEST_BAR = 4,
	NARROWEST_NAMES = 20,
	FIGURES = 53, /* the table's width without its names and bars */
	LONGEST_FORMULA = 240,
	LONGEST_PEAK = 120,
	READABLE_ROWS = 20,
	MAX_SYMBOLS_SHOWN = 8,
};

static const struct cost_row *row_at(const GPtrArray *rows, guint index)
{
	return rows->pdata[index];
}

static const struct doubt *doubt_at(const struct cost *cost, guint index)
{
	return &g_array_index(cost->doubts, struct doubt, index);
}

static bool is_sampled(const struct cost *cost)
{
	return !amount_is_number(&cost->total.macs) || !cost->peak.is_number;
}

static uint32_t depth_of(const struct cost_row *row)
{
	return row->scope ? row->scope->depth : 1;
}

static bool is_costly(const struct cost *cost, const struct cost_row *row)
{
	return row->sampled_macs > 0 || row->doubts ||
	       (cost->grouping == COST_BY_OP && row->sampled_peak == cost->peak.bytes) ||
	       (row->parameters.bytes + row->constants.bytes) * 200 >
		       cost->total.parameters.bytes + cost->total.constants.bytes;
}

/* The most levels that fit a screen, but enough to get past a scope that holds all the rest. */
static uint64_t readable_depth(const struct cost *cost)
{
	guint at_depth[MAX_SCOPE_DEPTH + 2] = { 0 }, depth = 1, count;

	for (guint i = 0; i < cost->rows->len; i++)
		at_depth[MIN(depth_of(row_at(cost->rows, i)), MAX_SCOPE_DEPTH)] +=
			is_costly(cost, row_at(cost->rows, i));
	for (count = at_depth[1]; at_depth[depth + 1]; count += at_depth[++depth])
		if (count + at_depth[depth + 1] > READABLE_ROWS && at_depth[depth] > 1)
			break;
	return depth;
}

/* The greatest of the summits; NULL if there is no formula. */
static char *peak_formula(const struct peak *peak)
{
	if (!peak->summits->len)
		return NULL;
	GString *text = g_string_new(peak->summits->len > 1 ? "max(" : "");

	for (guint i = 0; i < peak->summits->len; i++)
		dim_format(g_string_append(text, i ? ", " : ""),
			   g_array_index(peak->summits, struct summit, i).bytes);
	return g_string_free(g_string_append(text, peak->summits->len > 1 ? ")" : ""), false);
}

static char *amount_text(const struct amount *amount)
{
	GString *text = g_string_new(NULL);

	amount_format(text, amount);
	return g_string_free(text, false);
}

json_t *amount_json(const struct amount *amount)
{
	if (amount_is_number(amount) && amount->number <= INT64_MAX)
		return json_integer((json_int_t)amount->number);
	g_autofree char *text = amount_text(amount);

	return json_text(text);
}

static json_t *count_json(count_t count)
{
	return amount_json(&(struct amount){ count });
}

json_t *sampled_json(double number)
{
	return number < 0x1p53 ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *costs_json(const struct cost_row *row)
{
	return json_pack("{sI so so so so so so so}", "nodes", (json_int_t)row->nodes, "parameters",
			 count_json(row->parameters.elements), "parameter_bytes",
			 count_json(row->parameters.bytes), "constants",
			 count_json(row->constants.elements), "constant_bytes",
			 count_json(row->constants.bytes), "macs", amount_json(&row->macs),
			 "sample_macs", sampled_json(row->sampled_macs), "sample_peak_bytes",
			 sampled_json(row->sampled_peak));
}

static json_t *row_json(const void *item, void *unused)
{
	const struct cost_row *row = item;
	json_t *object = json_pack("{so}", "name", json_text(row->name));

	json_object_update_new(object, costs_json(row));
	json_object_set_new(object, "uncounted", json_integer((json_int_t)row->doubts));
	return object;
}

static json_t *peak_json(const struct peak *peak)
{
	if (!peak->node)
		return json_integer(0);
	if (peak->summits->len == 1)
		return dim_json(g_array_index(peak->summits, struct summit, 0).bytes);
	g_autofree char *formula = peak_formula(peak);

	return json_text(formula);
}

json_t *sample_json(const struct cost *cost)
{
	json_t *sample = json_object();

	for (guint i = 0; i < cost->symbols->len; i++) {
		dim_t symbol = g_array_index(cost->symbols, dim_t, i);

		json_object_set_new(sample, dim_as_symbol(symbol)->name,
				    json_integer(sample_size(&cost->sample, symbol)));
	}
	return sample;
}

static json_t *summary_json(const struct cost *cost)
{
	json_t *object = costs_json(&cost->total), *sample = sample_json(cost),
	       *doubts = json_array();

	for (guint i = 0; i < cost->doubts->len; i++) {
		const struct node *node = doubt_at(cost, i)->node;

		json_array_append_new(doubts, json_pack("{so sI so ss}", "node",
							json_text(node_title(node)), "node_id",
							(json_int_t)node->id, "op",
							json_text(node->type->name), "reason",
							doubt_at(cost, i)->reason));
	}
	json_object_update_new(
		object,
		json_pack("{so so sI so so ss}", "peak_bytes", peak_json(&cost->peak), "peak_node",
			  cost->peak.node ? node_json(cost->peak.node, NULL) : json_null(),
			  "unsized", (json_int_t)cost->peak.unsized, "uncounted", doubts, "sample",
			  sample, "by", cost->grouping == COST_BY_OP ? "op" : "scope"));
	return object;
}

/* Before the least nested term that starts in the latter part of the line. */
static size_t find_break(const char *formula, size_t room)
{
	size_t cut = room;
	int depth = 0, least = INT_MAX;

	if (strlen(formula) <= room)
		return strlen(formula);
	for (size_t i = 0; i <= room; i++) {
		depth += (formula[i] == '(') - (formula[i] == ')');
		if (i > room / 3 && strchr("+- ", formula[i]) && depth <= least) {
			least = depth;
			cut = i;
		}
	}
	return cut;
}

static void print_formula(struct out *out, const char *formula)
{
	if (strlen(formula) > LONGEST_FORMULA) {
		out_field(out, "", LABELS, STYLE_FAINT, "its formula is long; --json gives it");
		return;
	}
	while (*formula) {
		size_t length = find_break(formula, MAX(out->width - LABELS, LABELS));

		out_pad(out, LABELS);
		out_printf(out, STYLE_TYPE, "%.*s", (int)length, formula);
		out_newline(out);
		formula += length;
	}
}

static void print_stored(struct out *out, const char *label, struct stored stored)
{
	out_label(out, label, LABELS);
	out_text(out, STYLE_BOLD, count_word((double)stored.elements).text);
	if (stored.elements)
		out_printf(out, STYLE_PLAIN, " in %s", bytes_word((double)stored.bytes).text);
}

static void print_weights(struct out *out, const struct cost *cost)
{
	print_stored(out, "parameters", cost->total.parameters);
	if (cost->unused.elements && cost->total.nodes)
		out_printf(out, STYLE_FAINT, ", of which %s unread",
			   count_word((double)cost->unused.elements).text);
	out_newline(out);
	if (cost->total.constants.elements) {
		print_stored(out, "constants", cost->total.constants);
		out_text(out, STYLE_FAINT, ", held in Constant nodes");
		out_newline(out);
	}
}

static void print_macs(struct out *out, const struct cost *cost)
{
	g_autofree char *formula = amount_text(&cost->total.macs);
	bool is_number = amount_is_number(&cost->total.macs);

	out_label(out, "MACs", LABELS);
	out_printf(out, STYLE_BOLD, "%s%s", cost->doubts->len ? "at least " : "",
		   count_word(cost->total.sampled_macs).text);
	if (is_number && cost->total.macs.number >= 1000)
		out_printf(out, STYLE_FAINT, " (%s)", formula);
	out_newline(out);
	if (!is_number)
		print_formula(out, formula);
}

static void print_peak(struct out *out, const struct peak *peak)
{
	g_autofree char *formula = peak_formula(peak);

	if (!peak->node)
		return;
	out_label(out, "peak", LABELS);
	out_printf(out, STYLE_BOLD, "%s%s", peak->unsized ? "at least " : "",
		   bytes_word(peak->bytes).text);
	out_text(out, STYLE_PLAIN, " of activations, at ");
	print_node_tag(out, peak->node);
	if (out->column + text_width(node_title(peak->node)) < out->width)
		out_printf(out, STYLE_PLAIN, " %s", node_title(peak->node));
	out_newline(out);
	if (peak->is_number)
		return;
	if (formula && (strlen(formula) <= LONGEST_PEAK || peak->summits->len == 1)) {
		print_formula(out, formula);
	} else if (peak->formula == DIM_UNKNOWN) {
		out_field(out, "", LABELS, STYLE_FAINT,
			  "no short formula gives it; `bind` the sizes that matter to you");
	} else {
		g_autoptr(GString) own = g_string_new(NULL);

		dim_format(own, peak->formula);
		print_formula(out, own->str);
		out_field(out, "", LABELS, STYLE_FAINT,
			  "at other sizes, the peak may be at another node");
	}
}

void print_sample(struct out *out, const struct cost *cost)
{
	g_autoptr(GString) text = g_string_new(NULL);
	int64_t data_size = -1;
	guint inputs = 0;

	for (guint i = 0; i < cost->symbols->len; i++) {
		dim_t symbol = g_array_index(cost->symbols, dim_t, i);
		int64_t size = sample_size(&cost->sample, symbol);

		if (dim_as_symbol(symbol)->kind != SYMBOL_INPUT)
			data_size = MAX(data_size, size);
		else if (inputs++ < MAX_SYMBOLS_SHOWN)
			g_string_append_printf(text, "%s=%" G_GINT64_FORMAT " ",
					       dim_as_symbol(symbol)->name, size);
	}
	if (inputs)
		g_string_append_printf(text, "%s(`bind` sets others)%s",
				       inputs > MAX_SYMBOLS_SHOWN ? "... " : "",
				       data_size < 0 ? "" : ", and ");
	if (data_size >= 0)
		g_string_append_printf(text, "up to %" G_GINT64_FORMAT " where the data decides",
				       data_size);
	out_field(out, "sampled at", LABELS, STYLE_PLAIN, text->len ? text->str : "sample sizes");
}

/* A line for each reason, of which there are few. */
static void print_doubts(struct out *out, const struct cost *cost)
{
	g_autoptr(GPtrArray) told = g_ptr_array_new();

	for (guint i = 0; i < cost->doubts->len; i++) {
		const struct doubt *doubt = doubt_at(cost, i);
		guint others = 0;

		if (g_ptr_array_find(told, doubt->reason, NULL))
			continue;
		for (guint k = i + 1; k < cost->doubts->len; k++)
			others += doubt_at(cost, k)->reason == doubt->reason;
		out_label(out, told->len ? "" : "uncounted", LABELS);
		g_ptr_array_add(told, (char *)doubt->reason);
		print_node_tag(out, doubt->node);
		if (others)
			out_printf(out, STYLE_PLAIN, " and %u more", others);
		out_text(out, STYLE_PLAIN, ": ");
		out_wrapped(out, STYLE_WARNING, doubt->reason);
		out_newline(out);
	}
}

static void print_unsized(struct out *out, const struct peak *peak)
{
	if (!peak->unsized || !peak->node)
		return;
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "the peak leaves out %" G_GUINT64_FORMAT " value%s of unknown size",
			peak->unsized, plural((gint64)peak->unsized));
	if (peak->first_unsized)
		g_string_append_printf(text, "; see `why %%%u`", peak->first_unsized->id);
	out_field(out, "unsized", LABELS, STYLE_WARNING, text->str);
}

static char *row_title(const struct cost_row *row)
{
	return row->scope ? scope_row_title(row->scope)
			  : g_strdup(*row->name ? row->name : "(no scope)");
}

struct columns {
	int names, bars;
};

/* Bars shrink to make room for long names, and then the names are cut. */
static struct columns share_columns(const struct out *out, const struct cost *cost,
				    const GPtrArray *rows)
{
	int names = 0, room = out->width - FIGURES - (cost->doubts->len ? 2 : 0);

	for (uint64_t nodes = cost->total.nodes; nodes > 99999; nodes /= 10)
		room--;
	for (guint i = 0; i < rows->len; i++) {
		g_autofree char *title = row_title(row_at(rows, i));

		names = MAX(names, text_width(title));
	}
	int bars = CLAMP(room - names, SHORTEST_BAR, BAR);

	return (struct columns){ MAX(room - bars, NARROWEST_NAMES), bars };
}

static double bytes_of(const struct cost_row *row)
{
	return (double)(row->parameters.bytes + row->constants.bytes);
}

/* Bars show the share of the MACs or, in a model without any, of the bytes. */
static void add_row(struct table *table, const struct out *out, const struct cost *cost,
		    const struct cost_row *row, struct columns columns)
{
	g_autofree char *title = row_title(row);
	const struct cost_row *total = &cost->total;
	double elements = (double)(row->parameters.elements + row->constants.elements);
	double share = total->sampled_macs > 0 ? row->sampled_macs / total->sampled_macs
					       : bytes_of(row) / MAX(bytes_of(total), 1);

	table_title(table,
		    row->scope      ? STYLE_PLAIN
		    : *title == '(' ? STYLE_FAINT
				    : STYLE_OP,
		    title, columns.names);
	table_printf(table, STYLE_PLAIN, "%" G_GUINT64_FORMAT, row->nodes);
	table_text(table, STYLE_PLAIN, elements > 0 ? count_word(elements).text : "");
	table_text(table, STYLE_PLAIN, elements > 0 ? bytes_word(bytes_of(row)).text : "");
	table_text(table, STYLE_PLAIN,
		   row->sampled_peak > 0 ? bytes_word(row->sampled_peak).text : "");
	table_printf(table, row->doubts ? STYLE_WARNING : STYLE_PLAIN, "%s%s",
		     row->sampled_macs > 0 ? count_word(row->sampled_macs).text : "",
		     !row->doubts            ? ""
		     : row->sampled_macs > 0 ? "+?"
					     : "?");
	table_share(table, share, columns.bars, out->unicode);
}

static void print_rows(struct out *out, const struct cost *cost, const GPtrArray *rows)
{
	static const char *const headings[] = {
		"nodes", "weights", "bytes", "peak", "MACs", "", ""
	};
	struct cost_row rest = { "(the rest)" };
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	g_autoptr(Table) table = table_new(out, "lrrrrrrl");

	for (guint i = 0; i < rows->len; i++) {
		const struct cost_row *row = row_at(rows, i);

		if (is_costly(cost, row) || rows->len <= READABLE_ROWS / 2) {
			g_ptr_array_add(shown, rows->pdata[i]);
		} else if (depth_of(row) == 1) {
			rest.nodes += row->nodes;
			rest.parameters.elements +=
				row->parameters.elements + row->constants.elements;
			rest.parameters.bytes += row->parameters.bytes + row->constants.bytes;
			rest.sampled_peak = MAX(rest.sampled_peak, row->sampled_peak);
		}
	}
	if (rest.nodes)
		g_ptr_array_add(shown, &rest);
	struct columns columns = share_columns(out, cost, shown);

	table_text(table, STYLE_FAINT, cost->grouping == COST_BY_OP ? "op" : "scope");
	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
		table_text(table, STYLE_FAINT, headings[i]);
	for (guint i = 0; i < shown->len && !out_stopped(out); i++)
		add_row(table, out, cost, row_at(shown, i), columns);
}

void view_cost(struct out *out, const struct cost *cost, uint64_t depth)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	bool hides_some = false;

	if (!depth)
		depth = out->json ? MAX_SCOPE_DEPTH : readable_depth(cost);
	for (guint i = 0; i < cost->rows->len; i++) {
		if (depth_of(row_at(cost->rows, i)) <= depth)
			g_ptr_array_add(rows, cost->rows->pdata[i]);
		else
			hides_some |= is_costly(cost, row_at(cost->rows, i));
	}
	if (out->json) {
		out_json_list(out, summary_json(cost), "rows", rows, row_json, NULL);
		return;
	}
	if (is_sampled(cost))
		print_sample(out, cost);
	print_weights(out, cost);
	print_macs(out, cost);
	print_peak(out, &cost->peak);
	print_doubts(out, cost);
	print_unsized(out, &cost->peak);
	if (!rows->len)
		return;
	out_newline(out);
	print_rows(out, cost, rows);
	if (hides_some) {
		out_text(out, STYLE_FAINT, "more lie deeper; select a scope, or use --depth");
		out_newline(out);
	}
}
