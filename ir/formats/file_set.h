/*
 * Files that are right only together, as a Paddle program and its weights are. The model cannot
 * tell whose weights lie beside it, and no call renames two files at once.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* What the file that stands in for the model meanwhile starts with. */
#define UNFINISHED_SAVE "nndb was stopped as it replaced this model."

/*
 * Renames each of `sources` to the path at its place in `targets`. Those are in one folder, and the
 * last is the model. A failure puts the old files back. After SIGKILL or a power cut the model has
 * its own weights, or else is a note that names a folder with all the old files.
 */
bool file_set_replace(const GPtrArray *sources, const GPtrArray *targets, GError **err);

/* So that renames reach the disk in the order in which they are made. */
void sync_folder_of(const char *path);
/* With all that is in it. */
void remove_folder(const char *path);
