/* What became of each op from one opset to the next. */
#pragma once

#include "passes/pass.h"

enum {
	OLDEST_RAISED_OPSET = 7,
	NEWEST_OPSET = 27,
};

/* One node on its way up. The model already imports `target`. */
struct upgrade {
	struct rewriter *rw;
	struct node *node;       /* an adapter may put another in its place */
	const struct fact *data; /* of its first input */
	int target;
	bool was_upsample; /* so its scales are at least 1 */
};

struct opset_change {
	int opset;
	const enum op *ops;
	/* Gives NULL, or why no node of the new opset computes the same. */
	const char *(*adapt)(struct upgrade *up);
};

/* By rising opset; ends with an entry that is all zero. */
extern const struct opset_change opset_changes[];

/* Whether the op meets it on its way from one opset to a later one. */
bool change_applies(const struct opset_change *change, enum op op, int from, int to);
/* Whether the op means the same at this version of its domain as at its own. */
bool op_fits_version(const struct op_type *type, int version);
/* The oldest version of the file format that has the opset, which is at most NEWEST_OPSET. */
uint32_t first_format_version(int opset);
