#include "ir/graph/source.h"

#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"

#define FRAME_START "File \""
#define FRAME_MIDDLE "\", line "

bool source_is_in_torch(const char *file)
{
	/* The last is what torch.fx calls the code that it generates. */
	static const char *const marks[] = { "-packages/torch/", "/torch/nn/", "/torch/ao/",
					     "\\site-packages\\torch\\", "<eval_with_key>" };

	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
		if (strstr(file, marks[i]))
			return true;
	return false;
}

char *source_in_trace(const char *trace)
{
	g_auto(GStrv) lines = g_strsplit(trace, "\n", -1);
	char *best = NULL;
	bool is_users = false;

	for (char **line = lines; *line; line++) {
		char *file = g_strchug(*line);
		char *end = g_str_has_prefix(file, FRAME_START)
				    ? strstr(file + strlen(FRAME_START), FRAME_MIDDLE)
				    : NULL;

		if (!end)
			continue;
		const char *number = end + strlen(FRAME_MIDDLE);

		*end = '\0';
		file += strlen(FRAME_START);
		if (!g_ascii_isdigit(*number) || (is_users && source_is_in_torch(file)))
			continue;
		is_users = !source_is_in_torch(file);
		g_free(best);
		best = g_strdup_printf("%s:%.*s", file, (int)strspn(number, G_CSET_DIGITS), number);
	}
	return best;
}

char *node_source(const struct node *node)
{
	const char *trace = notes_property(node->notes, "pkg.torch.onnx.stack_trace");
	const char *caller = notes_property(node->notes, NOTE_CALLER);

	if (!strcmp(node->type->domain, DOMAIN_TORCH))
		return g_strdup(caller ? caller : notes_property(node->notes, NOTE_SOURCE));
	if (op_type_is_paddle(node->type))
		return g_strdup(notes_property(node->notes, NOTE_SOURCE));
	return trace ? source_in_trace(trace) : NULL;
}
