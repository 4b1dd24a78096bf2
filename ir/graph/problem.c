#include "ir/graph/problem.h"

struct problems *problems_new(void)
{
	struct problems *problems = g_new0(struct problems, 1);

	problems->list = g_array_new(false, false, sizeof(struct problem));
	return problems;
}

void problems_free(struct problems *problems)
{
	g_array_unref(problems->list);
	arena_clear(&problems->arena);
	g_free(problems);
}

void problems_add(struct problems *problems, enum severity severity, const char *kind,
		  const struct node *node, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	struct problem problem = { severity, kind, node, arena_strdup(&problems->arena, message) };

	g_array_append_val(problems->list, problem);
}
