/*
 * Paddle's weights, which are the same for a ProgramDesc and for PIR: a record for each tensor, in
 * a file of its own or else all in one file, in the order of their names.
 */
#pragma once

#include "ir/formats/destination.h"
#include "ir/formats/save.h"

struct weight {
	const char *name;
	const struct type *type; /* as the program declares it, for reading; may be NULL */
	const struct tensor *tensor;
};

/* Each of these takes an array of struct weight, in any order. A name may come more than once. */

/*
 * These give each weight a tensor, and add the files to the graph. They cannot fail: a tensor that
 * is missing or damaged has the declared type, and says what is wrong.
 */
void weights_read_combined(struct graph *graph, const char *path, GArray *weights);
void weights_read_separate(struct graph *graph, const char *folder, GArray *weights);

/* For a weight that no file holds. The reason must last as long as the graph. */
const struct tensor *weights_absent(struct graph *graph, const char *name, const struct type *type,
				    const char *reason);

/* Whether the folder has a file for any of them. */
bool weights_are_in_folder(const char *folder, const GArray *weights);
/* Pointers to them, in the order of a combined file. Free the array. */
GPtrArray *weights_in_order(const GArray *weights);

/* NAME.pdiparams for the program NAME.pdmodel or NAME.json, in the case that is there. Free it. */
char *weights_path_for(const char *program);
/* Whether a file that starts with these bytes holds tensor records. */
bool weights_start_with(const void *head, size_t size);

/*
 * These save a program with its weights. Every file is whole before any takes its name, and they
 * take them as one set. `saved->remarks` must be there. A program whose weights are all missing is
 * saved alone, with a remark.
 */
bool weights_save_combined(const struct destination *to, struct blob program, const char *path,
			   const GArray *weights, struct saved *saved, GError **err);
/* Each name must serve as that of a file in the destination's folder. */
bool weights_save_separate(const struct destination *to, struct blob program, const GArray *weights,
			   struct saved *saved, GError **err);
