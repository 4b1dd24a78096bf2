/* Numbers and names as people read them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether it is printable ASCII, which needs no escaping. */
bool text_is_plain(const char *text);
/* A copy with control characters and bytes that are not UTF-8 written as \x1b or \u202e. */
char *text_escape(const char *text);
/* The columns that it takes once escaped. */
int text_width(const char *text);
/*
 * An escaped copy. Of a text that is wider than `columns`, only the first `head` columns, the mark,
 * and as much of the end as fits. Free it.
 */
char *text_shorten(const char *text, int columns, int head, const char *mark);

/* Returned by value, so that it can stand among the arguments of a printf. */
struct word {
	char text[32];
};

/* 512, 64.0 k, 11.7 M */
struct word count_word(double count);
/* 12 B, 46.8 MB */
struct word bytes_word(double bytes);
/* 12 us, 3.40 ms, 1.20 s */
struct word seconds_word(double seconds);
