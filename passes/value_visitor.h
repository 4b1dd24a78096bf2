/* How the data of values is handed to whoever has asked for it. */
#pragma once

#include "ir/graph/graph.h"

/*
 * `data` lasts for the call. It is NULL if the run never came to the value, as in a branch that was
 * not taken. `remark` is NULL, or what to know of it: "in the last round of its loop".
 */
typedef bool (*value_visitor)(const struct value *value, const struct literal *data,
			      const char *remark, void *context, GError **err);
