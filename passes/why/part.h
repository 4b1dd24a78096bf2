/* The single things that a fact states, numbered so that each can be read, replaced and traced. */
#pragma once

#include "ir/graph/arena.h"
#include "ir/shapes/fact.h"

enum part_kind {
	PART_DTYPE,
	PART_RANK,
	PART_AXIS,
	PART_ELEMENT,
	PART_EXTREME, /* the least element, or with index 1 the greatest */
	PART_LENGTH,  /* of a sequence */
};

enum {
	NO_MEMBER = -2,
	EVERY_MEMBER = -1,
};

struct part {
	enum part_kind kind;
	int index;
	int member; /* of a sequence, or one of the above */
};

/* Every fact has these two, and a tensor's axes come next. */
enum {
	DTYPE_PART,
	RANK_PART,
	FIRST_AXIS_PART,
};

/* A small tensor has a part for each element, known or not. */
int part_count(const struct fact *fact);
struct part part_at(const struct fact *fact, int number);
/* The reverse; -1 if the fact has no such part. */
int part_number(const struct fact *fact, struct part part);

/* Unknown if the fact does not state it. A type is given as its number. */
struct element part_get(const struct fact *fact, struct part part);
/* A copy in the arena with one part replaced, which may not be the rank. */
const struct fact *part_set(struct arena *arena, const struct fact *fact, struct part part,
			    struct element element);

static inline bool element_known(struct element element)
{
	return !element.divisor || dim_is_known(element.dim);
}

/* 2 and 2.0 are the same; two unknowns are not. */
bool elements_same(struct element a, struct element b);
