/* Short lists that are written in place, for code that makes nodes. */
#pragma once

#include "ir/graph/graph.h"

struct value_list {
	uint32_t count;
	struct value *const *at;
};

struct attr_list {
	uint32_t count;
	const struct attr *at;
};

#define LIST_OF(list, type, ...)                                                                   \
	((struct list){ sizeof((type[]){ __VA_ARGS__ }) / sizeof(type), (type[]){ __VA_ARGS__ } })
#define VALUES(...) LIST_OF(value_list, struct value *, __VA_ARGS__)
#define ATTRS(...) LIST_OF(attr_list, struct attr, __VA_ARGS__)
#define INPUTS_OF(node) ((struct value_list){ (node)->n_in, (node)->in })
#define ATTRS_OF(node) ((struct attr_list){ (node)->n_attrs, (node)->attrs })
