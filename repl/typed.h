/* Constants and attributes as people type them: 3, 0.5, [1, -1], [[1, 0], [0, 1]]:int32, "same". */
#pragma once

#include "passes/rewriter.h"

/*
 * The type is the one written after the brackets, or else that of `like`, or else int64 or float32.
 * A number, or a flat list of the right length, fills the shape of `like`.
 */
const struct tensor *typed_tensor(struct rewriter *rw, const char *text, const struct fact *like,
				  GError **err);
/* It has the kind of `old`, if that is not NULL. */
bool typed_attr(struct rewriter *rw, const char *name, const char *text, const struct attr *old,
		struct attr *attr, GError **err);
