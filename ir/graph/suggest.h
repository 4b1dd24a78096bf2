/* Finds the name that a mistyped one was most likely meant to be. */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is near */
	size_t distance;
};

/* The candidate is borrowed. Of equally near ones, the first stays. */
void suggest(struct suggestion *suggestion, const char *candidate);
/* "; did you mean `best`?", or an empty string. Free it. */
char *suggestion_text(const struct suggestion *suggestion);
