/* Short lists of names, written as one string. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Whether it is one of the words, which have a space between them. `words` may be NULL. */
static inline bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	if (!words || !length || strchr(word, ' '))
		return false;
	for (const char *at = words; (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}
