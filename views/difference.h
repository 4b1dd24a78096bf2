/* One difference, in words and as JSON. */
#pragma once

#include "passes/difference.h"
#include "views/table.h"
#include "views/words.h"

/* Infinite if one side has a NaN or an infinity of its own, which must not pass for no error. */
double relative_shown(const struct difference *difference);
/* 0, 3.2e-07, 0.013, inf */
struct word error_word(double error);
/* "3 of 768 elements differ; at [0, 5] it is 0.25 against 0.75", or the unlike shapes. Free it. */
char *difference_text(const struct difference *difference);

/* Three cells, to be aligned right: the absolute and the relative error, and the cosine. */
void table_difference_titles(struct table *table);
void table_difference(struct table *table, const struct difference *difference);

/*
 * With name, differs, max_abs, relative and cosine. One that differs also has mismatch, member,
 * types and, for elements, count, beyond, nonfinite, atol, rtol, index and elements.
 */
json_t *difference_json(const char *name, const struct difference *difference);
