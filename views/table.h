/* Aligned columns of text. Rows are written in batches, so a long table starts at once. */
#pragma once

#include "views/out.h"

typedef struct table Table;

/*
 * `alignments` has an l or an r for each column. The table starts at the present column of `out`,
 * and so do its further rows. Freeing it writes what is left.
 *
 * Two more letters are an l but on a terminal. Its edge cuts a c short, in the last column. An n is
 * a name beside its id, and loses its start if it is longer than the line.
 */
struct table *table_new(struct out *out, const char *alignments);
void table_free(struct table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/*
 * Fills the next cell; a row ends with its last column. A column that is all empty takes no room.
 */
void table_text(struct table *table, enum style style, const char *text);
void table_printf(struct table *table, enum style style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
