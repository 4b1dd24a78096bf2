/*
 * A variable of a ProgramDesc exists before its first write. These two ops give what it holds until
 * then, where a branch or a loop may leave it so. No file has them.
 */
#pragma once

#include "ir/graph/paddle.h"

#define OP_NAME_UNINITIALIZED "uninitialized"
#define OP_NAME_EMPTY_ARRAY "empty_array"

static inline bool node_is_desc_op(const struct node *node, const char *name)
{
	return node && !strcmp(node->type->name, name) &&
	       !strcmp(node->type->domain, DOMAIN_PADDLE);
}

static inline bool node_is_placeholder(const struct node *node)
{
	return node_is_desc_op(node, OP_NAME_UNINITIALIZED) ||
	       node_is_desc_op(node, OP_NAME_EMPTY_ARRAY);
}

/*
 * Whether a sound program never reads its elements, so that it has no say in a shape. Paddle's own
 * stand-in for a Python name that is not yet bound is such a value too.
 */
static inline bool value_is_uninitialized(const struct value *value)
{
	return value && (node_is_desc_op(value->producer, OP_NAME_UNINITIALIZED) ||
			 (node_is_desc_op(value->producer, "assign_value") &&
			  g_str_has_prefix(value->name, "undefined_var")));
}
