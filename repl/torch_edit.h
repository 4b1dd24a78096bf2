/* What the words of `edit` mean on a PyTorch graph. */
#pragma once

#include "passes/rewriter.h"

/* NAME=TEXT for the node in hand. NAME is an argument's, inputN or op. */
bool torch_edit_node(struct rewriter *rw, struct shapes *shapes, const char *name, const char *text,
		     GError **err);
/* For a value of one of Python's own types, which is not a tensor. */
bool torch_edit_value(struct rewriter *rw, struct value *value, const char *text, GError **err);
