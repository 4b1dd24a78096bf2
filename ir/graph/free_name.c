#include "ir/graph/free_name.h"

char *claim_free_name(struct arena *arena, GHashTable *taken, const char *wish, char separator,
		      guint first)
{
	g_autoptr(GString) numbered = NULL;
	void *earlier, *used;

	if (g_hash_table_lookup_extended(taken, wish, &earlier, &used)) {
		guint count = GPOINTER_TO_UINT(used);

		numbered = g_string_new(NULL);
		do
			g_string_printf(numbered, "%s%c%u", wish, separator, first + count++);
		while (g_hash_table_contains(taken, numbered->str));
		g_hash_table_insert(taken, earlier, GUINT_TO_POINTER(count));
	}
	char *name = arena_strdup(arena, numbered ? numbered->str : wish);

	g_hash_table_insert(taken, name, NULL);
	return name;
}
