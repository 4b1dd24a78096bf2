/* The cells that tables of costs and of times have in common. */
#pragma once

#include "ir/graph/graph.h"
#include "views/table.h"

/* Two cells: a percentage, and a bar that is `width` long for the whole. */
void table_share(struct table *table, double share, int width, bool unicode);
/* A scope's name, indented as in a tree. Free it. */
char *scope_row_title(const struct scope *scope);
/* Cuts it in place. */
void shorten_title(char *title, int width);
