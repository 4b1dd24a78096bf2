#include "views/drawing/lines.h"

#include "views/words.h"

enum {
	WRAP_COLUMNS = 34,
	SLACK_COLUMNS = 6, /* so that a few last characters get no line of their own */
};

/* Also escapes the two characters that are valid in UTF-8 but not in XML. */
static GString *escape(const char *text)
{
	g_autofree char *plain = text_escape(text);
	GString *escaped = g_string_new(plain);

	g_string_replace(escaped, "\xef\xbf\xbe", "\\ufffe", 0);
	g_string_replace(escaped, "\xef\xbf\xbf", "\\uffff", 0);
	return escaped;
}

const char *text_fit(struct arena *arena, const char *text, int columns)
{
	g_autoptr(GString) escaped = escape(text);
	const char *start = escaped->str;
	long length = g_utf8_strlen(start, -1), head = columns / 4;

	if (length <= columns)
		return arena_strdup(arena, start);
	/* Names differ most at their ends. */
	return arena_printf(arena, "%.*s…%s", (int)(g_utf8_offset_to_pointer(start, head) - start),
			    start, g_utf8_offset_to_pointer(start, length - (columns - head - 1)));
}

void lines_add(struct lines *lines, enum line_role role, const char *format, ...)
{
	struct line *line = arena_new(lines->arena, struct line, 1);
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	*line = (struct line){ role, arena_strdup(lines->arena, text) };
	*lines->end = line;
	lines->end = &line->next;
}

/* The length up to the next space after a comma, or before an equals sign. Formulas stay whole. */
static size_t phrase_length(const char *text)
{
	size_t size = 0;

	for (int depth = 0; text[size]; size++) {
		depth += (text[size] == '(') - (text[size] == ')');
		if (size && depth <= 0 && text[size] == ' ' &&
		    (text[size - 1] == ',' || text[size + 1] == '='))
			break;
	}
	return size;
}

void lines_wrap(struct lines *lines, enum line_role role, const char *text, int most)
{
	for (int count = 1; *text; count++) {
		size_t size = phrase_length(text);

		for (size_t more; text[size]; size += more) {
			more = phrase_length(text + size);
			if (size + more > WRAP_COLUMNS + (text[size + more] ? 0 : SLACK_COLUMNS))
				break;
		}
		g_autofree char *line = g_strndup(text, size);
		bool is_cut = count == most && text[size];

		lines_add(lines, role, "%s%s%s", count > 1 ? "  " : "",
			  text_fit(lines->arena, line, NAME_COLUMNS), is_cut ? " …" : "");
		if (is_cut)
			return;
		text += size + (text[size] == ' ');
	}
}
