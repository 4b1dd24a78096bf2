#include "ir/graph/source.h"

#include "ir/graph/torch.h"

#define FRAME_START "File \""
#define FRAME_MIDDLE "\", line "

/* Also the code that torch.fx generates, in "files" such as <eval_with_key>.3. */
static bool is_part_of_torch(const char *file)
{
	return strstr(file, "-packages/torch/") || strstr(file, "/torch/nn/") ||
	       strstr(file, "-packages\\torch\\") || g_str_has_prefix(file, "<eval_with_key>");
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
		if (!g_ascii_isdigit(*number) || (is_users && is_part_of_torch(file)))
			continue;
		is_users = !is_part_of_torch(file);
		g_free(best);
		best = g_strdup_printf("%s:%.*s", file, (int)strspn(number, G_CSET_DIGITS), number);
	}
	return best;
}

char *node_source(const struct node *node)
{
	const char *trace = notes_property(node->notes, "pkg.torch.onnx.stack_trace");

	if (!strcmp(node->type->domain, DOMAIN_TORCH))
		return g_strdup(notes_property(node->notes, NOTE_SOURCE));
	return trace ? source_in_trace(trace) : NULL;
}
