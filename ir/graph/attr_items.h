/* The numbers or strings of an attribute, of whatever kind it stores them as. */
#pragma once

#include "ir/graph/attr.h"

#include <limits.h>

/* Takes NULL. One number is a list of one. */
static inline int attr_length(const struct attr *attr)
{
	if (!attr)
		return 0;
	uint32_t count = attr->kind != ATTR_LITERAL         ? attr->count
			 : literal_has_items(attr->literal) ? attr->literal->count
							    : 1;

	return (int)MIN(count, INT_MAX);
}

static inline struct literal attr_item(const struct attr *attr, int index)
{
	switch (attr->kind) {
	case ATTR_INT:
		return literal_int(attr->ints[index]);
	case ATTR_FLOAT:
		return literal_float(attr->floats[index]);
	case ATTR_STRING:
		return literal_string(attr->strings[index].data);
	case ATTR_LITERAL:
		return literal_has_items(attr->literal) ? attr->literal->items[index]
							: *attr->literal;
	default:
		return literal_none();
	}
}
