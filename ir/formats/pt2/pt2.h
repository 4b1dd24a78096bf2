/* The archives that torch.export.save writes. */
#pragma once

#include "ir/graph/graph.h"

/*
 * Fills an empty graph, which owns the file. After a failure the graph is fit only to be freed.
 * The properties of its notes are the arguments that export has fixed, with their values.
 */
bool pt2_read(struct graph *graph, const struct data_file *file, GError **err);
