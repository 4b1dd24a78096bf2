/* What an input is for, going by its name and by the ops that read it. */
#pragma once

#include "ir/shapes/shapes.h"

enum purpose {
	PURPOSE_DATA,
	PURPOSE_INDEX,
	PURPOSE_MASK,
	PURPOSE_PADDING, /* a mask that is true for what to ignore */
	PURPOSE_POSITION,
	PURPOSE_SEGMENT,
};

struct usage {
	enum purpose purpose;
	bool is_member;
	int64_t table; /* the fewest rows in a table that it indexes; 0 if none is known */
	const struct node *reader; /* the first layer that takes it uncast, or NULL */
	const struct fact *weight; /* of that layer */
};

/* `member` is the place in the input of the part that is called `name`, or -1. */
struct usage usage_of(struct shapes *shapes, const struct value *input, int member,
		      const char *name);
/* For an input whose type the model does not state. */
enum dtype usage_dtype(const struct usage *usage);
/* Whether its reader is sure to refuse this type. */
bool usage_excludes(const struct usage *usage, enum dtype dtype);
/* A SPEC that may well suit it. Free it. */
char *usage_spec(const struct usage *usage);
