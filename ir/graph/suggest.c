#include "ir/graph/suggest.h"

#include <glib.h>

enum {
	FARTHEST = 3,
	SHORTEST_PART = 4,
};

/* Insertions, deletions, changes and swaps of neighbours; anything over `limit` is limit + 1. */
static size_t distance(const char *a, const char *b, size_t limit)
{
	while (*a && g_ascii_tolower(*a) == g_ascii_tolower(*b))
		a++, b++;
	if (!*a || !*b)
		return strnlen(*a ? a : b, limit + 1);
	if (!limit)
		return 1;
	size_t change = distance(a + 1, b + 1, limit - 1), drop = distance(a + 1, b, limit - 1);
	size_t add = distance(a, b + 1, limit - 1), best = MIN(change, MIN(drop, add));

	if (a[0] == b[1] && a[1] == b[0]) {
		size_t swap = distance(a + 2, b + 2, limit - 1);

		best = MIN(best, swap);
	}
	return best + 1;
}

void suggest(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->typed), limit = CLAMP(length / 3, 1, FARTHEST);

	if (suggestion->best && !suggestion->distance)
		return;
	if (suggestion->best)
		limit = MIN(limit, suggestion->distance - 1);
	size_t found = distance(suggestion->typed, candidate, limit);

	/* People also type only the memorable part of a long name. */
	if (found > limit) {
		if (suggestion->best || length < SHORTEST_PART ||
		    !strstr(candidate, suggestion->typed))
			return;
		found = FARTHEST + 1;
	}
	suggestion->best = candidate;
	suggestion->distance = found;
}

char *suggestion_text(const struct suggestion *suggestion)
{
	return suggestion->best ? g_strdup_printf("; did you mean `%s`?", suggestion->best)
				: g_strdup("");
}
