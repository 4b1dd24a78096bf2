#include "views/partition.h"

#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "passes/partition/dump.h"
#include "views/cost.h"
#include "views/drawing/printout.h"
#include "views/json_line.h"
#include "views/spell.h"
#include "views/table.h"
#include "views/words.h"

enum {
	LISTED_GROUPS = 12,
	LISTED_OBSTACLES = 12,
	LISTED_REASONS = 3, /* of one op */
	LISTED_NODES = 3,
	KEY_COLUMNS = 16,
};

/* Some nodes that have a text in common: their op, or why they were refused. */
struct bunch {
	const char *text;
	guint count;
	uint32_t first[LISTED_NODES];
};

typedef struct bunches {
	GArray *list;
	GHashTable *places; /* text -> 1 + index */
} Bunches;

static struct bunches bunches_new(void)
{
	return (struct bunches){ g_array_new(false, false, sizeof(struct bunch)),
				 g_hash_table_new(g_str_hash, g_str_equal) };
}

static void bunches_clear(struct bunches *bunches)
{
	g_array_unref(bunches->list);
	g_hash_table_unref(bunches->places);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bunches, bunches_clear)

static struct bunch *bunch_at(const struct bunches *bunches, guint index)
{
	return &g_array_index(bunches->list, struct bunch, index);
}

static void bunches_add(struct bunches *bunches, const char *text, const struct node *node)
{
	guint place = GPOINTER_TO_UINT(g_hash_table_lookup(bunches->places, text));

	if (!place) {
		place = g_array_append_vals(bunches->list, &(struct bunch){ text }, 1)->len;
		g_hash_table_insert(bunches->places, (char *)text, GUINT_TO_POINTER(place));
	}
	struct bunch *bunch = bunch_at(bunches, place - 1);

	if (bunch->count < LISTED_NODES)
		bunch->first[bunch->count] = node->id;
	bunch->count++;
}

static gint largest_first(gconstpointer left, gconstpointer right)
{
	const struct bunch *a = left, *b = right;

	return (a->count < b->count) - (a->count > b->count);
}

static struct bunches ops_of(const struct group_report *group)
{
	struct bunches ops = bunches_new();

	for (guint i = 0; i < group->members->len; i++) {
		const struct node *node = group->members->pdata[i];

		bunches_add(&ops, node->type->name, node);
	}
	g_array_sort(ops.list, largest_first);
	return ops;
}

static void put_estimate(GString *line, const char *key, const char *sample_key,
			 const struct estimate *estimate)
{
	json_put(json_key(line, key),
		 estimate->unknown ? json_null() : amount_json(&estimate->amount));
	json_put(json_key(line, sample_key), sampled_json(estimate->sampled));
}

static void put_names(GString *line, const char *key, struct value *const *values, uint32_t count)
{
	g_string_append_c(json_key(line, key), '[');
	for (uint32_t i = 0; i < count; i++)
		json_put_text(json_item(line), values[i]->name);
	g_string_append_c(line, ']');
}

static void put_members(GString *line, const struct group_report *group)
{
	g_auto(Bunches) ops = ops_of(group);

	g_string_append_c(json_key(line, "nodes"), '[');
	for (guint i = 0; i < group->members->len; i++)
		json_put_count(json_item(line), ((struct node *)group->members->pdata[i])->id);
	g_string_append_c(json_key(g_string_append_c(line, ']'), "ops"), '{');
	for (guint i = 0; i < ops.list->len; i++)
		json_put_count(json_key(line, bunch_at(&ops, i)->text), bunch_at(&ops, i)->count);
	g_string_append_c(line, '}');
}

static void put_group(GString *line, const struct group_report *group, const char *folder)
{
	const struct node *engine = group->engine;
	g_autofree char *path = folder ? dump_folder_of(folder, engine) : NULL;

	g_string_append_c(line, '{');
	json_put_text(json_key(line, "key"), engine_key(engine));
	json_put_count(json_key(line, "id"), engine->id);
	put_members(line, group);
	put_names(line, "inputs", VALUES_OF(group->inputs));
	put_names(line, "parameters", VALUES_OF(group->parameters));
	put_names(line, "outputs", engine->out, engine->n_out);
	put_estimate(line, "macs", "sample_macs", &group->macs);
	put_estimate(line, "input_bytes", "sample_input_bytes", &group->input_bytes);
	put_estimate(line, "output_bytes", "sample_output_bytes", &group->output_bytes);
	json_put_count(json_key(line, "parameter_bytes"), group->parameter_bytes);
	json_put_count(json_key(line, "constant_bytes"), group->constant_bytes);
	json_put_text(json_key(line, "folder"), path);
	g_string_append_c(line, '}');
}

static void put_host(GString *line, const GArray *refusals)
{
	g_string_append(json_key(line, "host"), refusals ? "[" : "null");
	for (guint i = 0; refusals && i < refusals->len; i++) {
		const struct refusal *refusal = &g_array_index(refusals, struct refusal, i);

		g_string_append_c(json_item(line), '{');
		json_put_count(json_key(line, "id"), refusal->node->id);
		json_put_text(json_key(line, "name"), refusal->node->name);
		json_put_text(json_key(line, "op"), refusal->node->type->name);
		json_put_text(json_key(line, "reason"), refusal->reason);
		g_string_append(json_key(line, "cuts"), refusal->cuts ? "true}" : "false}");
	}
	g_string_append(line, refusals ? "]" : "");
}

static json_t *cuts_json(const struct report *report)
{
	json_t *cuts = report->refusals ? json_array() : json_null();

	for (guint i = 0; i < report->obstacles->len; i++) {
		const struct obstacle *obstacle = report->obstacles->pdata[i];

		json_array_append_new(cuts, json_pack("{so sI sI}", "op", json_text(obstacle->op),
						      "cuts", (json_int_t)obstacle->cuts, "nodes",
						      (json_int_t)obstacle->refusals->len));
	}
	return cuts;
}

static void write_json(struct out *out, const struct report *report, const char *folder)
{
	g_autoptr(GString) line = g_string_new("{");

	g_string_append_c(json_key(line, "partitions"), '[');
	for (guint i = 0; i < report->groups->len; i++)
		put_group(json_item(line), report->groups->pdata[i], folder);
	put_host(g_string_append_c(line, ']'), report->refusals);
	json_put(json_key(line, "cuts"), cuts_json(report));
	json_put(json_key(line, "sample"), sample_json(report->sample));
	json_put(json_key(line, "stopped"), json_null());
	out_json_line(out, g_string_append_c(line, '}'));
}

static void print_headline(struct out *out, const struct report *report)
{
	guint count = report->groups->len, nodes = report->n_members + report->n_host;
	double macs = 0;
	uint32_t unknown = report->host_macs.unknown;

	for (guint i = 0; i < count; i++) {
		const struct group_report *group = report->groups->pdata[i];

		macs += group->macs.sampled;
		unknown += group->macs.unknown;
	}
	if (!count) {
		out_line(out, "no group: everything stays on the host");
		return;
	}
	out_printf(out, STYLE_BOLD, "%u group%s", count, plural(count));
	out_printf(out, STYLE_PLAIN, " with %u of %u op%s", report->n_members, nodes,
		   plural(nodes));
	if (macs + report->host_macs.sampled > 0) {
		/* Rounded down, so that 100% means all. */
		int permille = (int)(macs / (macs + report->host_macs.sampled) * 1000);

		out_printf(out, STYLE_PLAIN, " and %g%% of the MACs%s", permille / 10.0,
			   unknown ? " that can be counted" : "");
	}
	out_newline(out);
}

static void print_estimate(struct out *out, const struct estimate *estimate, struct word word)
{
	g_autofree char *text = g_strconcat(estimate->unknown ? ">" : "", word.text, NULL);

	out_printf(out, STYLE_PLAIN, " %9s", estimate->unknown && !estimate->sampled ? "?" : text);
}

static void print_ops(struct out *out, const struct group_report *group, bool whole)
{
	g_auto(Bunches) ops = ops_of(group);
	g_autoptr(GString) text = g_string_new(NULL);
	int room = out->width - out->column - (int)strlen(" and 99 more");

	for (guint i = 0; i < ops.list->len; i++) {
		const struct bunch *op = bunch_at(&ops, i);
		g_autofree char *item =
			g_strdup_printf("%s%u %s", i ? ", " : "", op->count, op->text);

		if (i && !whole && (room -= text_width(item)) < 0) {
			g_string_append_printf(text, " and %u more", ops.list->len - i);
			break;
		}
		room -= i ? 0 : text_width(item);
		g_string_append(text, item);
	}
	out_wrapped(out, STYLE_FAINT, text->str);
}

static void print_group(struct out *out, const struct group_report *group, int indent, bool whole)
{
	uint32_t number = node_group(group->engine);

	out_printf(out, STYLE_FAINT, "%*u  ", indent - 2, number);
	out_coloured(out, group_colour(number), engine_key(group->engine));
	out_pad(out, indent + KEY_COLUMNS);
	out_printf(out, STYLE_PLAIN, " %7u", group->members->len);
	print_estimate(out, &group->macs, count_word(group->macs.sampled));
	out_printf(out, STYLE_PLAIN, " %9s",
		   bytes_word((double)(group->parameter_bytes + group->constant_bytes)).text);
	print_estimate(out, &group->input_bytes, bytes_word(group->input_bytes.sampled));
	print_estimate(out, &group->output_bytes, bytes_word(group->output_bytes.sampled));
	out_newline(out);
	out_pad(out, indent);
	print_ops(out, group, whole);
	out_newline(out);
}

static void print_rest(struct out *out, guint count, const char *noun)
{
	if (!count)
		return;
	out_printf(out, STYLE_FAINT, "and %u more %s%s; --all lists everything", count, noun,
		   plural(count));
	out_newline(out);
}

static void print_groups(struct out *out, const struct report *report, bool whole)
{
	guint shown = whole ? report->groups->len : MIN(report->groups->len, LISTED_GROUPS);
	int indent = g_snprintf(NULL, 0, "%u  ", shown);
	bool is_sampled = false;

	out_newline(out);
	out_printf(out, STYLE_FAINT, "%*s%-*s %7s %9s %9s %9s %9s", indent, "", KEY_COLUMNS, "key",
		   "ops", "MACs", "weights", "in", "out");
	out_newline(out);
	for (guint i = 0; i < shown && !out_stopped(out); i++) {
		const struct group_report *group = report->groups->pdata[i];

		print_group(out, group, indent, whole);
		is_sampled |= !amount_is_number(&group->macs.amount) ||
			      !amount_is_number(&group->input_bytes.amount) ||
			      !amount_is_number(&group->output_bytes.amount);
	}
	print_rest(out, report->groups->len - shown, "group");
	if (is_sampled)
		print_sample(out, report->sample);
}

/* With as many of its nodes as fit into `room` columns, but at least one. */
static void add_reason(struct table *table, const struct bunch *reason, int room)
{
	g_autoptr(GString) text = g_string_new(reason->text);
	guint shown = 0;

	g_string_append_c(text, ':');
	for (; shown < MIN(reason->count, LISTED_NODES); shown++) {
		size_t length = text->len;

		g_string_append_printf(text, " @%u", reason->first[shown]);
		if (shown && text_width(text->str) + (int)strlen(" ...") > room) {
			g_string_truncate(text, length);
			break;
		}
	}
	table_text(table, STYLE_PLAIN,
		   g_string_append(text, shown < reason->count ? " ..." : "")->str);
}

/* `cuts` is negative for nodes that are supported. */
static void add_rows(struct table *table, const char *op, int64_t cuts, const GPtrArray *refusals,
		     int room, bool whole)
{
	g_auto(Bunches) reasons = bunches_new();

	for (guint i = 0; i < refusals->len; i++) {
		const struct refusal *refusal = refusals->pdata[i];

		bunches_add(&reasons, refusal->reason, refusal->node);
	}
	g_array_sort(reasons.list, largest_first);
	for (guint i = 0, left = refusals->len; left; left -= bunch_at(&reasons, i++)->count) {
		bool is_rest = !whole && i == LISTED_REASONS;

		table_text(table, cuts < 0 ? STYLE_FAINT : STYLE_OP, i ? "" : op);
		if (i || cuts < 0)
			table_text(table, STYLE_PLAIN, "");
		else
			table_printf(table, cuts ? STYLE_BOLD : STYLE_PLAIN, "%u", (guint)cuts);
		table_printf(table, STYLE_PLAIN, "%u",
			     is_rest ? left : bunch_at(&reasons, i)->count);
		if (is_rest) {
			table_text(table, STYLE_FAINT, "for other reasons; --all lists everything");
			break;
		}
		add_reason(table, bunch_at(&reasons, i), room);
	}
}

static void print_host(struct out *out, const struct report *report, bool whole)
{
	static const char *const headings[] = { "on the host", "cuts", "nodes", "why" };
	guint shown =
		whole ? report->obstacles->len : MIN(report->obstacles->len, LISTED_OBSTACLES);
	g_autoptr(GPtrArray) supported = g_ptr_array_new();
	int widest = text_width(headings[0]);

	for (guint i = 0; i < shown; i++)
		widest = MAX(widest,
			     text_width(((struct obstacle *)report->obstacles->pdata[i])->op));
	int room = out->width - widest - (int)strlen("  cuts  nodes  ");

	out_newline(out);
	struct table *table = table_new(out, "lrrl");

	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
		table_text(table, STYLE_FAINT, headings[i]);
	for (guint i = 0; i < shown; i++) {
		const struct obstacle *obstacle = report->obstacles->pdata[i];

		add_rows(table, obstacle->op, obstacle->cuts, obstacle->refusals, room, whole);
	}
	for (guint i = 0; i < report->refusals->len; i++)
		if (g_array_index(report->refusals, struct refusal, i).is_supported)
			g_ptr_array_add(supported,
					&g_array_index(report->refusals, struct refusal, i));
	add_rows(table, "(supported)", -1, supported, room, whole);
	table_free(table);
	print_rest(out, report->obstacles->len - shown, "op");
}

void view_partition(struct out *out, const struct report *report, const char *folder, bool whole)
{
	if (out->json) {
		write_json(out, report, folder);
		return;
	}
	print_headline(out, report);
	if (report->groups->len)
		print_groups(out, report, whole);
	if (report->refusals && report->refusals->len)
		print_host(out, report, whole);
	if (folder && report->groups->len) {
		out_newline(out);
		out_line(out, "dumped %u group%s in %s", report->groups->len,
			 plural(report->groups->len), folder);
	}
}
