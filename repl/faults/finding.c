#include "repl/faults/finding.h"

#include "passes/inputs.h"

struct feed *candidate_feed(const struct candidate *candidate, GError **err)
{
	struct feed_request request = { candidate->start.archive, 0, candidate->start.seed };

	return feed_new(candidate->graph, candidate->shapes, request, err);
}

struct finding *finding_new(void)
{
	struct finding *finding = g_new0(struct finding, 1);

	finding->signs = g_ptr_array_new_with_free_func(g_free);
	return finding;
}

void finding_free(struct finding *finding)
{
	g_free(finding->message);
	g_free(finding->output);
	g_ptr_array_unref(finding->signs);
	g_clear_pointer(&finding->rounds, g_array_unref);
	g_free(finding);
}

void finding_set(struct finding *finding, enum result result, char *message)
{
	g_free(finding->message);
	finding->message = message;
	finding->result = result;
}

bool finding_is_like(const struct finding *finding, const struct finding *original)
{
	return finding->result == RESULT_FAILS &&
	       g_ptr_array_find_with_equal_func(finding->signs, original->signs->pdata[0],
						g_str_equal, NULL);
}

static void append(GString *line, const char *word, bool is_plain)
{
	g_autofree char *quoted = *word && is_plain ? NULL : g_shell_quote(word);

	if (line->len && line->str[line->len - 1] != ' ')
		g_string_append_c(line, ' ');
	g_string_append(line, quoted ? quoted : word);
}

void append_word(GString *line, const char *word)
{
	append(line, word, !strpbrk(word, " \t\n\r\f\v;>|#'\"\\$[("));
}

void append_shell_word(GString *line, const char *word)
{
	append(line, word,
	       !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%")]);
}
