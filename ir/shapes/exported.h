/* What torch.export declares holds for the inputs that the program was exported for. */
#pragma once

#include "ir/shapes/analysis.h"

/* Whether a binding has put an input's size outside its range. */
bool export_range_is_left(struct shapes *shapes);
/* Whether the user has given an input another element type or rank. */
bool export_types_are_left(const struct graph *graph);
/*
 * What each of the file's symbols stands for in the inputs as they are declared now. NULL unless
 * they keep to the exported sizes and ranges. It lasts as long as the input symbols do.
 */
GHashTable *export_match_sizes(struct shapes *shapes);
/* A formula of the file's in those terms, or unknown. */
dim_t export_size(GHashTable *sizes, const char *spelling);
/* Adds a struct demand for each bound of a range, in the name of the input's first user. */
void export_list_ranges(struct shapes *shapes, GArray *demands);
/* Gives a fresh size to each unknown one that the type says is decided by data. */
void export_name_data_sizes(struct infer *cx, const struct type *type, struct fact *fact);
