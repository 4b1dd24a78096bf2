/*
 * Writes a graph of Paddle's ops as a ProgramDesc, with feed and fetch ops for its inputs and
 * outputs. The graph may have been built in memory: no node needs notes, nor does the graph. One
 * that is made from part of a program may borrow that program's notes, and so its op versions.
 */
#pragma once

#include "ir/formats/destination.h"
#include "ir/formats/save.h"

/* Whether the name is one for a ProgramDesc: NAME.pdmodel, __model__ or model. */
bool desc_is_named_by(const char *path);
/* The last two, of which a folder holds only one, and which so go by the name of that. */
bool desc_is_named_by_folder(const char *path);
bool desc_save(struct graph *graph, struct shapes *shapes, const struct destination *to,
	       struct save_options options, struct saved *saved, GError **err);
