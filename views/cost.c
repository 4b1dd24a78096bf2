#include "views/cost.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"
#include "views/spell.h"
#include "views/table.h"
#include "views/words.h"

enum {
	LABELS = 12,
	BAR = 12,
	LONGEST_FORMULA = 136, /* two lines */
	READABLE_ROWS = 24,
	MAX_SYMBOLS_SHOWN = 8,
	MAX_DOUBTS_SHOWN = 4,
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

/* A number past 64 bits is a string of digits, like a formula. */
static json_t *amount_json(const struct amount *amount)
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

static json_t *sampled_json(double number)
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

static json_t *summary_json(const struct cost *cost)
{
	json_t *object = costs_json(&cost->total), *sample = json_object(), *doubts = json_array();

	for (guint i = 0; i < cost->symbols->len; i++) {
		dim_t symbol = g_array_index(cost->symbols, dim_t, i);

		json_object_set_new(sample, dim_as_symbol(symbol)->name,
				    json_integer(sample_size(&cost->sample, symbol)));
	}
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

/* A formula has no spaces to break at, so it is broken before a sum's next term. */
static void print_formula(struct out *out, const char *formula)
{
	if (!formula || strlen(formula) > LONGEST_FORMULA) {
		out_pad(out, LABELS);
		out_text(out, STYLE_FAINT,
			 formula ? "its formula is long; --json gives it"
				 : "no short formula gives it; `bind` makes it exact");
		out_newline(out);
		return;
	}
	while (*formula) {
		size_t room = MAX(out->width - LABELS, LABELS), length = strlen(formula);

		for (size_t cut = MIN(room, length); length > room && cut > 0; cut--)
			if (strchr("+- ", formula[cut]))
				length = cut;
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
	out_printf(out, STYLE_PLAIN, " in %s", bytes_word((double)stored.bytes).text);
}

static void print_weights(struct out *out, const struct cost *cost)
{
	print_stored(out, "parameters", cost->total.parameters);
	if (cost->unused.elements && cost->total.nodes)
		out_printf(out, STYLE_FAINT, ", of which these nodes never read %s",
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

static void print_node(struct out *out, const struct node *node)
{
	out_printf(out, STYLE_FAINT, "@%u ", node->id);
	out_text(out, STYLE_OP, node->type->name);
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
	print_node(out, peak->node);
	if (out->column + text_width(node_title(peak->node)) < out->width)
		out_printf(out, STYLE_PLAIN, " %s", node_title(peak->node));
	out_newline(out);
	if (peak->is_number)
		return;
	if (!formula || strlen(formula) <= LONGEST_FORMULA || peak->formula == DIM_UNKNOWN) {
		print_formula(out, formula);
		return;
	}
	g_autoptr(GString) own = g_string_new(NULL);

	dim_format(own, peak->formula);
	print_formula(out, own->str);
	if (peak->summits->len > 1) {
		out_pad(out, LABELS);
		out_text(out, STYLE_FAINT, "at other sizes, the peak may be at another node");
		out_newline(out);
	}
}

static void print_sample(struct out *out, const struct cost *cost)
{
	g_autoptr(GString) text = g_string_new("figures are for");
	bool can_bind = false;

	for (guint i = 0; i < MIN(cost->symbols->len, MAX_SYMBOLS_SHOWN); i++) {
		dim_t symbol = g_array_index(cost->symbols, dim_t, i);

		g_string_append_printf(text, " %s=%" G_GINT64_FORMAT, dim_as_symbol(symbol)->name,
				       sample_size(&cost->sample, symbol));
		can_bind |= dim_as_symbol(symbol)->kind == SYMBOL_INPUT;
	}
	if (cost->symbols->len > MAX_SYMBOLS_SHOWN)
		g_string_append(text, " and more");
	g_string_append(text, can_bind ? "; `bind` sets others" : "; the data decides these");
	out_label(out, "sizes", LABELS);
	out_wrapped(out, STYLE_PLAIN, text->str);
	out_newline(out);
}

static void print_doubts(struct out *out, const struct cost *cost)
{
	for (guint i = 0; i < MIN(cost->doubts->len, MAX_DOUBTS_SHOWN); i++) {
		out_label(out, i ? "" : "uncounted", LABELS);
		print_node(out, doubt_at(cost, i)->node);
		out_text(out, STYLE_PLAIN, ": ");
		out_wrapped(out, STYLE_WARNING, doubt_at(cost, i)->reason);
		out_newline(out);
	}
	if (cost->doubts->len > MAX_DOUBTS_SHOWN) {
		out_pad(out, LABELS);
		out_line(out, "and %u more", cost->doubts->len - MAX_DOUBTS_SHOWN);
	}
	if (!cost->peak.unsized || !cost->peak.node)
		return;
	g_autofree char *text = g_strdup_printf(
		"the peak leaves out %" G_GUINT64_FORMAT " value%s of unknown size, first %s",
		cost->peak.unsized, plural((gint64)cost->peak.unsized),
		cost->peak.first_unsized->name);

	out_label(out, "unsized", LABELS);
	out_wrapped(out, STYLE_WARNING, text);
	out_newline(out);
}

static void add_bar(struct table *table, double share, bool unicode)
{
	static const char *const eighths[] = { "",       "\u258f", "\u258e", "\u258d", "\u258c",
					       "\u258b", "\u258a", "\u2589", "\u2588" };
	g_autoptr(GString) bar = g_string_new(NULL);

	for (int left = (int)(share * BAR * 8 + 0.5); left > 0; left -= 8)
		g_string_append(bar, unicode ? eighths[MIN(left, 8)] : left >= 4 ? "#" : "");
	if (share > 0)
		table_printf(table, STYLE_PLAIN, "%s%.0f%%", share < 0.01 ? "<" : "",
			     MAX(share * 100, 1));
	else
		table_text(table, STYLE_PLAIN, "");
	table_text(table, STYLE_GOOD, bar->str);
}

/* Whole paths are too wide, but a number says little without its container's name. */
static void add_scope(struct table *table, const struct scope *scope)
{
	bool is_numbered = scope->parent && g_ascii_isdigit(*scope->name);

	table_printf(table, STYLE_PLAIN, "%*s%s%s%s", 2 * ((int)scope->depth - 1), "",
		     is_numbered ? scope->parent->name : "", is_numbered ? "." : "", scope->name);
}

static double bytes_of(const struct cost_row *row)
{
	return (double)(row->parameters.bytes + row->constants.bytes);
}

/* Bars show the share of the MACs or, in a model without any, of the bytes. */
static void add_row(struct table *table, const struct out *out, const struct cost *cost,
		    const struct cost_row *row)
{
	const struct cost_row *total = &cost->total;
	double elements = (double)(row->parameters.elements + row->constants.elements);
	double share = total->sampled_macs > 0 ? row->sampled_macs / total->sampled_macs
					       : bytes_of(row) / MAX(bytes_of(total), 1);

	if (row->scope)
		add_scope(table, row->scope);
	else
		table_text(table, *row->name ? STYLE_OP : STYLE_FAINT,
			   *row->name ? row->name : "(no scope)");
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
	add_bar(table, share, out->unicode);
}

static void print_rows(struct out *out, const struct cost *cost, const GPtrArray *rows)
{
	static const char *const headings[] = {
		"nodes", "weights", "bytes", "peak", "MACs", "", ""
	};
	struct cost_row rest = { "(the rest)" };
	struct table *table = table_new(out, "lrrrrrrl");

	table_text(table, STYLE_FAINT, cost->grouping == COST_BY_OP ? "op" : "scope");
	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
		table_text(table, STYLE_FAINT, headings[i]);
	for (guint i = 0; i < rows->len && !out_stopped(out); i++) {
		const struct cost_row *row = row_at(rows, i);

		if (is_costly(cost, row) || rows->len <= READABLE_ROWS / 2) {
			add_row(table, out, cost, row);
		} else if (depth_of(row) == 1) {
			rest.nodes += row->nodes;
			rest.parameters.elements +=
				row->parameters.elements + row->constants.elements;
			rest.parameters.bytes += row->parameters.bytes + row->constants.bytes;
			rest.sampled_peak = MAX(rest.sampled_peak, row->sampled_peak);
		}
	}
	if (rest.nodes)
		add_row(table, out, cost, &rest);
	table_free(table);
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
	if (!rows->len)
		return;
	out_newline(out);
	print_rows(out, cost, rows);
	if (hides_some) {
		out_text(out, STYLE_FAINT, "more lie deeper; select a scope, or use --depth");
		out_newline(out);
	}
}
