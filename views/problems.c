#include "views/problems.h"

#include "ir/graph/error.h"
#include "passes/check.h"
#include "views/spell.h"

enum {
	MESSAGE_COLUMN = 9
};

static const char *severity_name(enum severity severity)
{
	return severity == SEVERITY_ERROR ? "error" : "warning";
}

static json_t *problem_json(const void *item, void *unused)
{
	const struct problem *problem = item;
	const struct node *node = problem->node;
	g_autofree char *id = node ? g_strdup_printf("@%u", node->id) : NULL;

	return json_pack("{so so so ss ss}", "node",
			 json_text(node && *node->name ? node->name : id), "message",
			 json_text(problem->message), "node_id",
			 node ? json_integer(node->id) : json_null(), "severity",
			 severity_name(problem->severity), "kind", problem->kind);
}

static void print_problem(struct out *out, const struct problem *problem)
{
	out_text(out, problem->severity == SEVERITY_ERROR ? STYLE_ERROR : STYLE_WARNING,
		 severity_name(problem->severity));
	out_pad(out, MESSAGE_COLUMN);
	if (problem->node) {
		out_printf(out, STYLE_FAINT, "@%u ", problem->node->id);
		out_text(out, STYLE_BOLD, node_title(problem->node));
		out_newline(out);
		out_pad(out, MESSAGE_COLUMN);
	}
	out_wrapped(out, STYLE_PLAIN, problem->message);
	out_newline(out);
}

void view_problems(struct out *out, const struct problems *problems)
{
	guint count = problems->list->len, n_errors = count_errors(problems);

	if (out->json) {
		g_autoptr(GPtrArray) items = g_ptr_array_sized_new(count);

		for (guint i = 0; i < count; i++)
			g_ptr_array_add(items, (void *)problems_at(problems, i));
		out_json_list(out, json_object(), "problems", items, problem_json, NULL);
		return;
	}
	for (guint i = 0; i < count && !out_stopped(out); i++)
		print_problem(out, problems_at(problems, i));
	if (count)
		out_line(out, "%u error%s, %u warning%s", n_errors, plural(n_errors),
			 count - n_errors, plural(count - n_errors));
	else
		out_line(out, "no problems");
}
