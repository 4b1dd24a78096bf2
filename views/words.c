#include "views/words.h"

bool text_is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

char *text_escape(const char *text)
{
	GString *escaped = g_string_new(NULL);

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (!g_unichar_validate(c) || c < ' ' || c == 0x7f) {
			g_string_append_printf(escaped, "\\x%02x", (uint8_t)*text++);
			continue;
		}
		/* Format characters include those that reverse the direction of text. */
		if (g_unichar_iscntrl(c) || g_unichar_type(c) == G_UNICODE_FORMAT || c == 0x2028 ||
		    c == 0x2029)
			g_string_append_printf(escaped, "\\u%04x", c);
		else
			g_string_append_unichar(escaped, c);
		text = g_utf8_next_char(text);
	}
	return g_string_free(escaped, false);
}

static int first_width(const char *text)
{
	gunichar c = g_utf8_get_char(text);

	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

int text_width(const char *text)
{
	if (text_is_plain(text))
		return (int)strlen(text);
	g_autofree char *escaped = text_escape(text);
	int width = 0;

	for (const char *at = escaped; *at; at = g_utf8_next_char(at))
		width += first_width(at);
	return width;
}

char *text_shorten(const char *text, int columns, int head, const char *mark)
{
	g_autofree char *escaped = text_escape(text);
	const char *from = escaped, *to;
	int excess = text_width(escaped) - columns;

	if (excess <= 0)
		return g_steal_pointer(&escaped);
	for (; *from && (head -= first_width(from)) >= 0; from = g_utf8_next_char(from))
		continue;
	excess += text_width(mark);
	for (to = from; *to && (excess > 0 || !first_width(to)); to = g_utf8_next_char(to))
		excess -= first_width(to);
	return g_strdup_printf("%.*s%s%s", (int)(from - escaped), escaped, mark, to);
}

static struct word scaled_word(double number, const char *unit)
{
	static const char prefixes[] = "kMGTPE";
	struct word word;
	size_t scale = 0;

	for (; number >= 999.95 && prefixes[scale]; scale++)
		number /= 1000;
	if (scale)
		g_snprintf(word.text, sizeof(word.text), "%.1f %c%s", number, prefixes[scale - 1],
			   unit);
	else
		g_snprintf(word.text, sizeof(word.text), "%.0f%s%s", number, *unit ? " " : "",
			   unit);
	return word;
}

struct word count_word(double count)
{
	return scaled_word(count, "");
}

struct word bytes_word(double bytes)
{
	return scaled_word(bytes, "B");
}

struct word seconds_word(double seconds)
{
	bool is_long = seconds >= 0.9995, is_short = seconds < 0.0009995;
	double number = seconds * (is_long ? 1 : is_short ? 1e6 : 1e3);
	struct word word;

	g_snprintf(word.text, sizeof(word.text), "%.*f %ss",
		   is_short || number >= 99.95 ? 0 : 1 + (number < 9.995), number,
		   is_long    ? ""
		   : is_short ? "u"
			      : "m");
	return word;
}
