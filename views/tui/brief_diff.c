#include "views/tui/brief_diff.h"

#include "views/tui/text.h"

enum {
	MOST_LINES = 40
};

static bool parts_words(char c)
{
	return strchr(" (),", c);
}

static void print_change(struct out *out, const char *before, const char *after)
{
	size_t start = 0, end_before = strlen(before), end_after = strlen(after), same = 0;

	for (size_t i = 0; before[i] && before[i] == after[i]; i++)
		start = parts_words(before[i]) ? i + 1 : start;
	for (size_t i = 1; i <= MIN(end_before, end_after) - start &&
			   before[end_before - i] == after[end_after - i];
	     i++)
		same = parts_words(before[end_before - i]) ? i : same;
	if (start + same == MIN(end_before, end_after))
		start = same = 0;
	out_printf(out, STYLE_REMOVED, "%.*s", (int)(end_before - same - start), before + start);
	out_text(out, STYLE_FAINT, " -> ");
	out_printf(out, STYLE_GOOD, "%.*s", (int)(end_after - same - start), after + start);
}

static void print_difference(struct out *out, const struct diff_entry *difference)
{
	const struct node *node = difference->node;
	bool is_change = difference->before && difference->after;
	enum style style = is_change ? STYLE_TYPE : difference->after ? STYLE_GOOD : STYLE_REMOVED;

	out_text(out, style, is_change ? "~ " : difference->after ? "+ " : "- ");
	if (difference->value)
		out_printf(out, STYLE_FAINT, "%%%u  ", difference->value->id);
	else if (node && node->op != OP_RETURN)
		out_printf(out, STYLE_FAINT, "@%u %s  ", node->id, node->type->name);
	if (is_change && (node || difference->value))
		print_change(out, difference->before, difference->after);
	else
		out_text(out, style, difference->after ? difference->after : difference->before);
	out_newline(out);
}

/* Nodes come before weights. */
GString *brief_diff(const struct diff *diff)
{
	const struct diff_entry *all = (struct diff_entry *)diff->list->data;
	GString *lines = g_string_new(NULL);
	struct out out = out_to_string(lines, G_MAXINT);
	guint count = 0;

	for (int of_nodes = 1; of_nodes >= 0; of_nodes--)
		for (guint i = 0; i < diff->list->len; i++)
			if (!all[i].node == !of_nodes && count++ < MOST_LINES)
				print_difference(&out, &all[i]);
	fclose(out.stream);
	return lines;
}
