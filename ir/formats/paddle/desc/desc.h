/*
 * Paddle's ProgramDesc. It has variables and no values, so each write makes a version. The one that
 * is fed, stored or fetched, or else the last, has the variable's name, and the others are NAME#1,
 * NAME#2 and so on.
 */
#pragma once

#include "ir/graph/data_file.h"
#include "ir/graph/graph.h"

/* Whether a file that starts with these bytes is one. */
bool desc_starts_with(const void *head, size_t size);
/* `weights` is a combined file or a folder of files; NULL looks for them beside the program. */
bool desc_read(struct graph *graph, const struct data_file *file, const char *weights,
	       GError **err);
