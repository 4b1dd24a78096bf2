/* The Trace Event format: a complete event for each time that a node or a scope ran. */
#include "ir/formats/write_file.h"
#include "ir/graph/bounds.h"
#include "views/profile.h"
#include "views/spell.h"

struct trace {
	GString *text;
	const struct scope *scope; /* of the last event */
	int64_t starts[MAX_SCOPE_DEPTH + 1], end;
};

/*
 * Whole nanoseconds, since viewers misplace an event that rounding lets overlap its parent's end.
 */
static int64_t nanoseconds(double seconds)
{
	return (int64_t)(seconds * 1e9);
}

static void add_event(struct trace *trace, const char *phase, const char *name, int64_t start,
		      json_t *more)
{
	json_t *event = json_pack("{ss so sf si si}", "ph", phase, "name", json_text(name), "ts",
				  (double)start / 1000, "pid", 1, "tid", 1);

	json_object_update_new(event, more);
	g_autofree char *line = json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(15));

	g_string_append(trace->text, trace->text->str[trace->text->len - 1] == '[' ? "\n" : ",\n");
	g_string_append(trace->text, line);
	json_decref(event);
}

static void add_span(struct trace *trace, const char *category, const char *name, int64_t start,
		     json_t *arguments)
{
	add_event(trace, "X", name, start,
		  json_pack("{ss sf so}", "cat", category, "dur",
			    (double)(trace->end - start) / 1000, "args", arguments));
}

static void change_scope(struct trace *trace, const struct scope *scope, int64_t time)
{
	for (; !scope_is_within(scope, trace->scope); trace->scope = trace->scope->parent)
		add_span(trace, "scope", trace->scope->name, trace->starts[trace->scope->depth],
			 json_pack("{so}", "scope", json_text(trace->scope->path)));
	for (const struct scope *inner = scope; inner != trace->scope; inner = inner->parent)
		trace->starts[inner->depth] = time;
	trace->scope = scope;
}

bool write_chrome_trace(const struct profile *profile, const char *path, GError **err)
{
	g_autoptr(GString) text = g_string_new("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
	struct trace trace = { text };

	for (guint i = 0; i < profile->events->len; i++) {
		struct profile_event event =
			g_array_index(profile->events, struct profile_event, i);
		int64_t start = MAX(nanoseconds(event.start), trace.end);

		change_scope(&trace, event.node->scope, start);
		trace.end = start + nanoseconds(event.seconds);
		add_span(&trace, "node", event.node->type->name, start,
			 json_pack("{sI so}", "id", (json_int_t)event.node->id, "name",
				   json_text(node_title(event.node))));
		if (event.bytes >= 0)
			add_event(&trace, "C", "activations", trace.end,
				  json_pack("{s{sI}}", "args", "bytes", (json_int_t)event.bytes));
	}
	change_scope(&trace, NULL, trace.end);
	g_string_append(text, "\n]}\n");
	return write_file(path, text->str, text->len, err);
}
