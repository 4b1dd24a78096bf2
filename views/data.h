/* What a value holds: its elements and their statistics. These fail if the data cannot be read. */
#pragma once

#include "ir/graph/literals.h"
#include "views/table.h"

/* The members of a list, a tuple or a dict follow it, each under a name such as out[0]. */
bool view_data(struct out *out, const char *name, const struct literal *data, bool all,
	       GError **err);
/* The same, but of a tensor only its statistics. */
bool view_statistics(struct out *out, const char *name, const struct literal *data, GError **err);
/* In short: the elements if they are few, and otherwise their range. */
bool view_summary(struct out *out, const char *name, const struct literal *data, GError **err);
/* Without `all`, only a small tensor has `contents`. */
json_t *data_json(const char *name, const struct literal *data, bool all, GError **err);

/* Appends the cells of one line for a table of many values. They are to be freed. */
bool data_row(const char *name, const struct literal *data, GPtrArray *cells, GError **err);
/* Of such lines, in order. */
void view_data_rows(struct out *out, const GPtrArray *cells);
