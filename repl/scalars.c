#include "repl/scalars.h"

#include <glib.h>
#include <math.h>

bool parse_truth(const char *word, bool *truth)
{
	*truth = !g_ascii_strcasecmp(word, "true");
	return *truth || !g_ascii_strcasecmp(word, "false");
}

bool parse_real(const char *word, double *number)
{
	char *end;

	*number = g_ascii_strtod(word, &end);
	return end != word && !*end;
}

bool parse_bytes(const char *word, int base, int64_t *bytes)
{
	static const char prefixes[] = "kmgt";
	char *unit;
	double size = g_ascii_strtod(word, &unit);
	const char *prefix = *unit ? strchr(prefixes, g_ascii_tolower(*unit)) : NULL;

	unit += prefix != NULL;
	if (prefix && !g_ascii_strcasecmp(unit, "iB")) {
		base = 1024;
		unit++;
	}
	size *= pow(base, prefix ? (double)(prefix - prefixes + 1) : 0);
	if (!g_ascii_isdigit(*word) || (*unit && g_ascii_strcasecmp(unit, "B") != 0) ||
	    size >= 0x1p62)
		return false;
	*bytes = llround(size);
	return true;
}

bool parse_input_number(const char *word, uint32_t *index)
{
	guint64 number;

	if (!g_str_has_prefix(word, "input") ||
	    !g_ascii_string_to_unsigned(word + strlen("input"), 10, 0, G_MAXINT32, &number, NULL))
		return false;
	*index = number;
	return true;
}
