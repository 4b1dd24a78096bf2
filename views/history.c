#include "views/history.h"

#include "ir/graph/error.h"
#include "views/diff.h"
#include "views/spell.h"
#include "views/table.h"

#include <inttypes.h>

/* A rewrite that inlines a large block would fill many screens. */
enum {
	STEP_DIFF_LIMIT = 40
};

static const struct rewrite *upcoming(struct stop stop)
{
	bool has_one = stop.change->done < change_run(stop.change, stop.run)->end;

	return has_one ? change_rewrite(stop.change, stop.change->done) : NULL;
}

static json_t *stop_json(struct stop stop)
{
	if (!stop.reason)
		return json_null();
	const struct rewrite *next = upcoming(stop);

	return json_pack("{ss so ss sI so}", "reason", stop.reason, "node",
			 next && next->node ? node_json(next->node, NULL) : json_null(), "pass",
			 change_run(stop.change, stop.run)->name, "rewrite",
			 (json_int_t)stop.change->done + 1, "breakpoint",
			 stop.breakpoint ? json_integer(stop.breakpoint) : json_null());
}

static void print_stop(struct out *out, struct stop stop)
{
	const struct rewrite *next = upcoming(stop);

	if (stop.breakpoint)
		out_printf(out, STYLE_WARNING, "breakpoint %u: ", stop.breakpoint);
	out_text(out, STYLE_PLAIN, "paused in ");
	out_text(out, STYLE_BOLD, change_run(stop.change, stop.run)->name);
	if (next)
		out_printf(out, STYLE_PLAIN, ", before rewrite %u of %u", stop.change->done + 1,
			   stop.change->rewrites->len);
	else if (stop.change->failure && stop.run + 1 == stop.change->runs->len)
		out_text(out, STYLE_ERROR, ", which fails here; going on rolls it back");
	else
		out_text(out, STYLE_PLAIN, ", which has nothing to rewrite");
	if (next && next->node)
		out_printf(out, STYLE_FAINT, " at @%u %s", next->node->id, next->node->type->name);
	out_newline(out);
}

struct pass_total {
	const char *name;
	guint rewrites;
	double seconds;
};

/* All the turns of a pass together, in the order of their first. */
static GArray *totals_by_pass(const struct change *change)
{
	GArray *totals = g_array_new(false, true, sizeof(struct pass_total));

	for (guint i = 0; i < change->runs->len; i++) {
		const struct pass_run *run = change_run(change, i);
		guint place = 0;

		while (place < totals->len &&
		       g_array_index(totals, struct pass_total, place).name != run->name)
			place++;
		g_array_set_size(totals, MAX(totals->len, place + 1));
		struct pass_total *total = &g_array_index(totals, struct pass_total, place);

		*total = (struct pass_total){ run->name, total->rewrites + run->end - run->first,
					      total->seconds + run->seconds };
	}
	return totals;
}

static double seconds_of(const struct change *change)
{
	double seconds = 0;

	for (guint i = 0; i < change->runs->len; i++)
		seconds += change_run(change, i)->seconds;
	return seconds;
}

static json_t *change_json(const struct change *change)
{
	g_autoptr(GArray) totals = totals_by_pass(change);
	json_t *passes = json_array();

	for (guint i = 0; i < totals->len; i++) {
		const struct pass_total *total = &g_array_index(totals, struct pass_total, i);

		json_array_append_new(passes, json_pack("{ss sI sf}", "name", total->name,
							"rewrites", (json_int_t)total->rewrites,
							"seconds", total->seconds));
	}
	return json_pack("{so sI sI sI sI sf so}", "command", json_text(change->command),
			 "rewrites", (json_int_t)change->rewrites->len, "done",
			 (json_int_t)change->done, "nodes_before", (json_int_t)change->nodes_before,
			 "nodes_after", (json_int_t)change->nodes_after, "seconds",
			 seconds_of(change), "passes", passes);
}

static void print_summary(struct out *out, const struct change *change)
{
	g_autoptr(GArray) totals = totals_by_pass(change);
	guint count = change->rewrites->len;

	out_text(out, STYLE_BOLD,
		 change->command +
			 (g_str_has_prefix(change->command, "pass ") ? strlen("pass ") : 0));
	if (!count) {
		out_line(out, ": nothing to rewrite");
		return;
	}
	out_line(out, ": %u rewrite%s, %" PRIu64 " -> %" PRIu64 " nodes", count, plural(count),
		 change->nodes_before, change->nodes_after);
	out_pad(out, totals->len > 1 ? 2 : 0);
	g_autoptr(Table) table = table_new(out, "lr");

	for (guint i = 0; totals->len > 1 && i < totals->len; i++) {
		const struct pass_total *total = &g_array_index(totals, struct pass_total, i);

		if (total->rewrites) {
			table_text(table, STYLE_FAINT, total->name);
			table_printf(table, STYLE_FAINT, "%u", total->rewrites);
		}
	}
}

void view_progress(struct out *out, struct graph *graph, const struct change *change,
		   guint shown_from, struct stop stop)
{
	json_auto_t *steps = json_array();

	for (guint i = shown_from; i < change->done && !out_stopped(out); i++) {
		g_autoptr(Diff) diff = diff_in_history(graph, change_position(change, i),
						       change_position(change, i + 1));
		const char *reason = change_rewrite(change, i)->reason;

		if (out->json) {
			json_t *step = json_pack("{sI ss ss}", "rewrite", (json_int_t)i + 1, "pass",
						 change_pass_of(change, i), "reason", reason);

			json_object_update_new(step, diff_json(diff));
			json_array_append_new(steps, step);
			continue;
		}
		out_printf(out, STYLE_FAINT, "rewrite %u, %s: ", i + 1, change_pass_of(change, i));
		out_line(out, "%s", reason);
		print_diff(out, diff, STEP_DIFF_LIMIT);
	}
	if (out->json) {
		json_t *answer = json_pack("{so sO}", "stopped", stop_json(stop), "steps", steps);

		json_object_update_new(answer, change_json(change));
		out_json(out, answer);
	} else if (stop.reason) {
		print_stop(out, stop);
	} else {
		print_summary(out, change);
	}
}

void view_where(struct out *out, struct stop stop)
{
	if (out->json) {
		out_json(out, json_pack("{so}", "stopped", stop_json(stop)));
		return;
	}
	if (!stop.reason) {
		out_line(out, "nothing is paused");
		return;
	}
	const struct rewrite *next = upcoming(stop);
	g_autoptr(GString) line = g_string_new(NULL);

	print_stop(out, stop);
	out_label(out, "  command", 12);
	out_line(out, "%s", stop.change->command);
	if (next && next->node) {
		append_node_line(line, next->node);
		out_label(out, "  node", 12);
		out_line(out, "%s", line->str);
	}
	if (next) {
		out_label(out, "  next", 12);
		out_line(out, "%s", next->reason);
	}
}

static const char *state_of(const struct history *history, guint number)
{
	const struct change *change = history_numbered(history, number);

	if (change == history->open)
		return "paused";
	if (number > history->done)
		return "undone";
	return change->done < change->rewrites->len ? "partly undone" : "done";
}

static void add_change_rows(struct table *table, const struct history *history, guint number)
{
	const struct change *change = history_numbered(history, number);
	g_autoptr(GArray) totals = totals_by_pass(change);
	const char *state = state_of(history, number);

	table_printf(table, STYLE_FAINT, "%u", number);
	table_text(table, number > history->done ? STYLE_FAINT : STYLE_BOLD, change->command);
	if (change->done && change->done < change->rewrites->len)
		table_printf(table, STYLE_PLAIN, "%u of %u", change->done, change->rewrites->len);
	else
		table_printf(table, STYLE_PLAIN, "%u", change->rewrites->len);
	table_printf(table, STYLE_PLAIN, "%" PRIu64 " -> %" PRIu64, change->nodes_before,
		     change->nodes_after);
	if (totals->len)
		table_printf(table, STYLE_PLAIN, "%.1f ms", 1000 * seconds_of(change));
	else
		table_text(table, STYLE_PLAIN, "");
	table_text(table, STYLE_WARNING, strcmp(state, "done") ? state : "");
	for (guint i = 0; totals->len > 1 && i < totals->len; i++) {
		const struct pass_total *total = &g_array_index(totals, struct pass_total, i);

		if (!total->rewrites)
			continue;
		table_text(table, STYLE_PLAIN, "");
		table_printf(table, STYLE_PLAIN, "  %s", total->name);
		table_printf(table, STYLE_PLAIN, "%u", total->rewrites);
		table_text(table, STYLE_PLAIN, "");
		table_printf(table, STYLE_PLAIN, "%.1f ms", 1000 * total->seconds);
		table_text(table, STYLE_PLAIN, "");
	}
}

void view_history(struct out *out, const struct history *history)
{
	static const char *const headings[] = { "", "command", "rewrites", "nodes", "time", "" };

	if (out->json) {
		json_t *list = json_array();

		for (guint number = 1; number <= history_n_listed(history); number++) {
			json_t *entry = json_pack("{sI ss}", "number", (json_int_t)number, "state",
						  state_of(history, number));

			json_object_update_new(entry,
					       change_json(history_numbered(history, number)));
			json_array_append_new(list, entry);
		}
		out_json(out, json_pack("{so}", "history", list));
		return;
	}
	if (!history_n_listed(history)) {
		out_line(out, "the graph is as it was loaded");
		return;
	}
	g_autoptr(Table) table = table_new(out, "rlrrrl");

	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
		table_text(table, STYLE_FAINT, headings[i]);
	for (guint number = 1; number <= history_n_listed(history); number++)
		add_change_rows(table, history, number);
}

static char *subject_text(const struct event *event)
{
	return event->node ? g_strdup_printf("@%u %s", event->node->id, event->node->type->name)
			   : g_strdup_printf("%%%u", event->value->id);
}

static json_t *event_json(const struct event *event, const struct change *change)
{
	return json_pack("{sI sI so ss? so ss so so}", "number", (json_int_t)event->change,
			 "rewrite", (json_int_t)event->rewrite + 1, "command",
			 json_text(change->command), "pass", change_pass_of(change, event->rewrite),
			 "reason", json_text(change_rewrite(change, event->rewrite)->reason),
			 "event", event->verb, "node",
			 event->node ? node_json(event->node, NULL) : json_null(), "value",
			 json_text(event->value ? event->value->name : NULL));
}

void view_events(struct out *out, const struct history *history, const GArray *events)
{
	json_auto_t *list = json_array();
	g_autoptr(Table) table = table_new(out, "llll");

	for (guint i = 0; i < events->len && !out_stopped(out); i++) {
		const struct event *event = &g_array_index(events, struct event, i);
		const struct change *change = history_numbered(history, event->change);
		const char *pass = change_pass_of(change, event->rewrite);
		g_autofree char *subject = subject_text(event);

		if (out->json) {
			json_array_append_new(list, event_json(event, change));
			continue;
		}
		table_printf(table, STYLE_FAINT, "%u.%u", event->change, event->rewrite + 1);
		table_text(table, *event->verb == 'r' ? STYLE_REMOVED : STYLE_GOOD, event->verb);
		table_text(table, STYLE_OP, subject);
		table_printf(table, STYLE_PLAIN, "%s%s%s", pass ? pass : "", pass ? ": " : "",
			     change_rewrite(change, event->rewrite)->reason);
	}
	if (out->json)
		out_json(out, json_pack("{sO}", "events", list));
	else if (!events->len)
		out_line(out, "it is as it was loaded");
}
