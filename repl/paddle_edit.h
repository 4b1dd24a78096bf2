/*
 * What `edit` can do to a Paddle op beyond its attributes: op=NAME, and inputs by slot or number.
 */
#pragma once

#include "passes/rewriter.h"

/* These are about the node in hand. */
bool paddle_edit_takes(const struct rewriter *rw, const char *name);
bool paddle_edit_node(struct rewriter *rw, struct shapes *shapes, const char *name,
		      const char *text, GError **err);
