#include "repl/baseline.h"

#include "ir/formats/open.h"
#include "ir/graph/journal.h"

static bool find_point(const struct history *history, const char *text, size_t *position,
		       GError **err)
{
	guint count = history_n_listed(history);
	const char *dot = strchr(text, '.');
	guint64 number = g_ascii_strtoull(text, NULL, 10);

	if (number > count || (dot && !number))
		return fail(err, "there is no point %s: the history has %u command%s", text, count,
			    plural(count));
	*position = 0;
	if (!number)
		return true;
	const struct change *change = history_numbered(history, number);
	guint rewrites = change_n_listed(history, change);
	guint64 done = dot ? g_ascii_strtoull(dot + 1, NULL, 10) : rewrites;

	if (done > rewrites)
		return fail(err, "there is no point %s: that command has %u rewrite%s", text,
			    rewrites, plural(rewrites));
	*position = change_position(change, done);
	return true;
}

struct diff *diff_from_baseline(struct repl *repl, const char *baseline, GError **err)
{
	size_t position = 0;

	if (baseline && !g_regex_match_simple("^\\d+(\\.\\d+)?$", baseline, G_REGEX_RAW, 0)) {
		struct graph *other =
			graph_open(baseline, (struct open_options){ repl->engines }, err);
		struct diff *diff = other ? diff_of_models(other, repl->graph) : NULL;

		if (diff)
			diff->other = other;
		return diff;
	}
	if (baseline && !find_point(repl->history, baseline, &position, err))
		return NULL;
	return diff_in_history(repl->graph, position, journal_position(repl->graph));
}
