#include "views/shares.h"

#include "views/words.h"

void table_share(struct table *table, double share, int width, bool unicode)
{
	static const char *const eighths[] = { "",       "\u258f", "\u258e", "\u258d", "\u258c",
					       "\u258b", "\u258a", "\u2589", "\u2588" };
	g_autoptr(GString) bar = g_string_new(NULL);

	for (int left = (int)(share * width * 8 + 0.5); left > 0; left -= 8)
		g_string_append(bar, unicode ? eighths[MIN(left, 8)] : left >= 4 ? "#" : "");
	if (share > 0)
		table_printf(table, STYLE_PLAIN, "%s%.0f%%", share < 0.01 ? "<" : "",
			     MAX(share * 100, 1));
	else
		table_text(table, STYLE_PLAIN, "");
	table_text(table, STYLE_GOOD, bar->str);
}

/* Whole paths are too wide, but a number says little without its container's name. */
char *scope_row_title(const struct scope *scope)
{
	bool is_numbered = scope->parent && g_ascii_isdigit(*scope->name);

	return g_strdup_printf("%*s%s%s%s", 2 * ((int)scope->depth - 1), "",
			       is_numbered ? scope->parent->name : "", is_numbered ? "." : "",
			       scope->name);
}

/* The end of a name tells it from its siblings, so the cut is made before that. */
void table_title(struct table *table, enum style style, const char *title, int width)
{
	g_autofree char *shorter =
		text_shorten(title, width, width - width / 3 - (int)strlen(".."), "..");

	table_text(table, style, shorter);
}
