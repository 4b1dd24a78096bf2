/* The cells that tables of costs and of times have in common. */
#pragma once

#include "ir/graph/graph.h"
#include "views/table.h"

/* Two cells: a percentage, and a bar that is `width` long for the whole. */
void table_share(struct table *table, double share, int width, bool unicode);
/* A scope's name, indented as in a tree. Free it. */
char *scope_row_title(const struct scope *scope);
/* A cell that is shortened to the width. */
void table_title(struct table *table, enum style style, const char *title, int width);
