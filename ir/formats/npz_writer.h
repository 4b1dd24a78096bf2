/* Writes data for NumPy to open. A file appears whole, or not at all. */
#pragma once

#include "ir/graph/literals.h"

/* An uncompressed .npz, written a member at a time. */
typedef struct npz_writer NpzWriter;

struct npz_writer *npz_writer_new(const char *path, GError **err);
/* Leaves no file unless it was finished. */
void npz_writer_free(struct npz_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NpzWriter, npz_writer_free)

/*
 * A tensor, a number, a string or a list of numbers is one member. The items of other lists, tuples
 * and dicts are NAME.0 or NAME.key. None and objects are left out. A name that is taken gets #2.
 */
bool npz_writer_add(struct npz_writer *writer, const char *name, const struct literal *data,
		    GError **err);
/* Of the members so far. */
const GPtrArray *npz_writer_names(const struct npz_writer *writer);
bool npz_writer_finish(struct npz_writer *writer, GError **err);
/* In place of that, for a caller that places the file itself. The writer still owns the draft. */
struct draft *npz_writer_close(struct npz_writer *writer, GError **err);

/* A .npy file. */
bool npy_write(const char *path, const struct tensor *tensor, GError **err);

/*
 * The tensor that NumPy would make of a tensor, a number, a string or a list of numbers; or NULL.
 */
const struct tensor *literal_as_array(const struct literal *data, struct arena *arena);
/*
 * NAME.0 or NAME.key for an item of a list, a tuple or a dict; `index` is a value's, not a key's.
 */
char *literal_item_name(const char *name, const struct literal *data, uint32_t index);
