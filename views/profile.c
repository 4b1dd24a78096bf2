#include "views/profile.h"

#include "ir/graph/error.h"
#include "views/shares.h"
#include "views/spell.h"
#include "views/words.h"

enum {
	LABELS = 8,
	BAR = 6,
	FIGURES = 50, /* the table's width without its names and calls */
	CALLS = 7,
	NARROWEST_NAMES = 22,
	LEAST_PLACE = 4,
	READABLE_ROWS = 15,
	MAX_INPUTS_SHOWN = 4,
};

static const char *const grouping_names[] = { "node", "op", "scope" };

static json_t *bytes_json(const struct profile *profile, double bytes)
{
	return profile->has_memory ? json_integer((json_int_t)bytes) : json_null();
}

static json_t *usage_json(const struct profile *profile, const struct usage *usage)
{
	return json_pack("{sI sI sf so so so so}", "nodes", (json_int_t)usage->nodes, "calls",
			 (json_int_t)usage->calls, "seconds", usage->seconds, "output_bytes",
			 bytes_json(profile, usage->made), "peak_bytes",
			 bytes_json(profile, usage->peak), "macs",
			 usage->has_doubt ? json_null() : json_integer((json_int_t)usage->macs),
			 "estimated_peak_bytes",
			 profile->has_estimate ? json_integer((json_int_t)usage->estimated_peak)
					       : json_null());
}

static json_t *row_json(const void *item, void *data)
{
	const struct profile_report *report = data;
	const struct profile_row *row = item;
	bool is_node = report->grouping == PROFILE_BY_NODE;
	json_t *object =
		json_pack("{so}", "name", json_text(is_node ? node_title(row->node) : row->name));

	if (is_node)
		json_object_set_new(object, "node", node_json(row->node, NULL));
	json_object_update_new(object, usage_json(report->profile, &row->usage));
	return object;
}

static void print_inputs(struct out *out, const struct feed *feed)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (uint32_t i = 0, shown = 0; i < feed->count && shown <= MAX_INPUTS_SHOWN; i++) {
		if (feed->data[i].kind != LITERAL_TENSOR)
			continue;
		g_string_append(text, shown ? ", " : "");
		if (shown++ == MAX_INPUTS_SHOWN) {
			g_string_append(text, "...");
			break;
		}
		g_string_append_printf(text, "%s ", feed->inputs[i]->name);
		append_tensor_type(text, feed->data[i].tensor);
	}
	if (!text->len)
		return;
	out_field(out, "inputs", LABELS, STYLE_PLAIN, text->str);
}

static void print_summary(struct out *out, const struct profile_report *report)
{
	const struct usage *total = &report->total.usage;
	uint64_t runs = report->profile->runs;

	print_inputs(out, report->feed);
	out_label(out, "time", LABELS);
	out_text(out, STYLE_BOLD, seconds_word(total->seconds).text);
	out_printf(out, STYLE_PLAIN, " in %" G_GUINT64_FORMAT " node%s", total->nodes,
		   plural((gint64)total->nodes));
	if (total->macs > 0)
		out_printf(out, STYLE_PLAIN, ", for %s%s MACs", total->has_doubt ? "at least " : "",
			   count_word(total->macs).text);
	if (runs > 1)
		out_printf(out, STYLE_FAINT, " (medians of %" G_GUINT64_FORMAT " runs)", runs);
	out_newline(out);
	out_label(out, "peak", LABELS);
	if (report->profile->has_memory) {
		out_text(out, STYLE_BOLD, bytes_word(total->peak).text);
		out_text(out, STYLE_PLAIN, " of activations");
	} else {
		out_text(out, STYLE_PLAIN, "not measured for libtorch on a GPU");
	}
	if (report->profile->has_estimate)
		out_printf(out, STYLE_PLAIN, "; `cost` estimates %s",
			   bytes_word(total->estimated_peak).text);
	else
		out_text(out, STYLE_FAINT, "; `cost` lacks sizes until `measure`");
	out_newline(out);
}

/* The id and the op stay whole, and the end of the scope says most. */
static char *node_row_title(const struct node *node, int width)
{
	g_autofree char *start = g_strdup_printf("@%u %s", node->id, node->type->name);
	const char *place = node->scope                  ? node->scope->path
			    : node_is_named_for_op(node) ? ""
							 : node_title(node);
	int room = width - text_width(start) - 1;

	if (text_width(place) > room && room - (int)strlen("..") < LEAST_PLACE)
		return g_steal_pointer(&start);
	g_autofree char *end = text_shorten(place, room, 0, "..");

	return g_strdup_printf("%s %s", start, end);
}

static char *row_title(const struct profile_report *report, const struct profile_row *row,
		       int width)
{
	if (report->grouping == PROFILE_BY_NODE && row->node)
		return node_row_title(row->node, width);
	return row->scope ? scope_row_title(row->scope)
			  : g_strdup(*row->name ? row->name : "(no scope)");
}

static bool shows_calls(const struct profile_report *report)
{
	return report->grouping != PROFILE_BY_NODE ||
	       report->total.usage.calls != report->total.usage.nodes;
}

static void add_row(struct table *table, const struct out *out, const struct profile_report *report,
		    const struct profile_row *row)
{
	const struct usage *usage = &row->usage;
	bool has_memory = report->profile->has_memory;
	int width = MAX(out->width - FIGURES - CALLS * shows_calls(report), NARROWEST_NAMES);
	g_autofree char *title = row_title(report, row, width);

	table_title(table,
		    *title == '('                       ? STYLE_FAINT
		    : report->grouping == PROFILE_BY_OP ? STYLE_OP
							: STYLE_PLAIN,
		    title, width);
	table_printf(table, STYLE_PLAIN, "%.0" G_GUINT64_FORMAT,
		     shows_calls(report) * usage->calls);
	table_printf(table, usage->has_doubt ? STYLE_WARNING : STYLE_PLAIN, "%s%s",
		     usage->macs > 0 ? count_word(usage->macs).text : "",
		     usage->has_doubt ? "?" : "");
	table_text(table, STYLE_PLAIN,
		   has_memory && usage->made > 0 ? bytes_word(usage->made).text : "");
	table_text(table, STYLE_PLAIN, has_memory ? bytes_word(usage->peak).text : "");
	table_text(table, STYLE_BOLD, seconds_word(usage->seconds).text);
	table_share(table, usage->seconds / MAX(report->total.usage.seconds, 1e-12), BAR,
		    out->unicode);
}

static gint longest_first(gconstpointer a, gconstpointer b)
{
	return (*(const double *)a < *(const double *)b) -
	       (*(const double *)a > *(const double *)b);
}

/* A scope takes at least as long as those inside it, so the rows above a time make a tree. */
static double least_time_shown(const GPtrArray *rows, uint64_t most)
{
	g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));

	if (rows->len <= most)
		return 0;
	for (guint i = 0; i < rows->len; i++)
		g_array_append_val(times,
				   ((const struct profile_row *)rows->pdata[i])->usage.seconds);
	g_array_sort(times, longest_first);
	return g_array_index(times, double, most - 1);
}

static GPtrArray *rows_to_show(const struct profile_report *report, uint64_t most, guint *hidden)
{
	GPtrArray *rows = g_ptr_array_new();

	for (guint i = 0; i < report->rows->len; i++) {
		const struct profile_row *row = report->rows->pdata[i];

		if (!report->depth || !row->scope || row->scope->depth <= report->depth)
			g_ptr_array_add(rows, (void *)row);
	}
	double least = least_time_shown(rows, most);
	guint kept = 0;

	for (guint i = 0; i < rows->len; i++)
		if (((const struct profile_row *)rows->pdata[i])->usage.seconds >= least)
			rows->pdata[kept++] = rows->pdata[i];
	*hidden = rows->len - kept;
	g_ptr_array_set_size(rows, (gint)kept);
	return rows;
}

static void print_rows(struct out *out, const struct profile_report *report, const GPtrArray *rows)
{
	static const char *const headings[] = { "MACs", "outputs", "peak", "time", "", "" };
	g_autoptr(Table) table = table_new(out, "lrrrrrrl");

	table_text(table, STYLE_FAINT, grouping_names[report->grouping]);
	table_text(table, STYLE_FAINT, shows_calls(report) ? "calls" : "");
	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
		table_text(table, STYLE_FAINT, headings[i]);
	for (guint i = 0; i < rows->len && !out_stopped(out); i++)
		add_row(table, out, report, rows->pdata[i]);
}

void view_profile(struct out *out, const struct profile_report *report)
{
	uint64_t most = report->top                  ? report->top
			: out->json || report->depth ? G_MAXUINT
						     : READABLE_ROWS;
	guint hidden;
	g_autoptr(GPtrArray) rows = rows_to_show(report, most, &hidden);

	if (out->json) {
		json_t *answer = usage_json(report->profile, &report->total.usage);

		json_object_update_new(answer, json_pack("{sI ss so}", "runs",
							 (json_int_t)report->profile->runs, "by",
							 grouping_names[report->grouping], "file",
							 json_text(report->file)));
		out_json_list(out, answer, "rows", rows, row_json, (void *)report);
		return;
	}
	print_summary(out, report);
	if (rows->len) {
		out_newline(out);
		print_rows(out, report, rows);
	}
	if (hidden) {
		out_printf(out, STYLE_FAINT, "%u more take less; --top N shows them", hidden);
		out_newline(out);
	}
	if (report->file)
		out_line(out, "wrote %s%s", report->file,
			 report->profile->lacks_events ? ", with only the start of the run" : "");
}
