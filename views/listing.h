/* Lists of nodes and of values. */
#pragma once

#include "ir/shapes/shapes.h"
#include "views/out.h"

void view_nodes(struct out *out, struct shapes *shapes, const GPtrArray *nodes);

/* A value, with the analysis that knows it. */
struct known_value {
	const struct value *value;
	struct shapes *shapes;
};

/* Of struct known_value, which may be of several graphs. Only those of `model` have ids. */
void view_known_values(struct out *out, const GArray *values, const struct shapes *model,
		       bool with_ids);
/* Text only: a label, and beside it a row for each value or else "none". */
void list_values(struct out *out, struct shapes *shapes, const char *label,
		 struct value *const *values, size_t count);

/* Where the text beside a label starts. */
enum {
	LABEL_WIDTH = 12
};
