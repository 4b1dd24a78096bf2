/* The name of a group. Converters keep their results under it, so it must never change. */
#pragma once

#include "ir/graph/graph.h"

struct key {
	char text[sizeof("0123456789abcdef")];
};

/*
 * A hash of the ops, their attributes, the names of their values and the types of their weights,
 * but not of the weights' data. It is none of the strings in `taken`.
 */
struct key group_key(struct node *const *members, uint32_t count, GHashTable *taken);
