/* Runs the user's program on the folder of each dumped group. */
#pragma once

#include "ir/graph/graph.h"

/* The program's full path, for the caller to free; NULL if there is no such program. */
char *converter_find(const char *program, GError **err);
/* Goes through all groups, and then names those on which it has failed. */
bool converter_run(const char *program, const struct graph *graph, const char *folder,
		   GError **err);
