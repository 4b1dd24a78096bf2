/* The attributes that a method sets, but only ever to something of which the same is known. */
#pragma once

#include "ir/shapes/analysis.h"

void attributes_free(struct attributes *attributes);

/* Whether what is known of the stored value holds of this prim::GetAttr in every run. */
bool attribute_is_steady(struct shapes *shapes, const struct node *node);
/* For the rules of prim::GetAttr and prim::SetAttr: what the node has read or set at its path. */
void attribute_note(struct infer *cx, const struct fact *fact);
