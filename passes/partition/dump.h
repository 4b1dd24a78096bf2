/* Writes each group as a model of its own, in FOLDER/KEY. */
#pragma once

#include "ir/formats/save.h"

/*
 * All models are written before any is put in its place. Other files in the folders stay. Adds to
 * `remarks` what the user should know.
 */
bool dump_groups(const struct graph *graph, struct shapes *shapes, struct engines *engines,
		 const char *folder, GPtrArray *remarks, GError **err);
/* Free it. */
char *dump_folder_of(const char *folder, const struct node *engine);
