/* Chooses the data for a run: what the user gave, and seeded random values that are valid. */
#pragma once

#include "ir/engines/feed.h"
#include "ir/shapes/shapes.h"

struct feed_request {
	const char *archive; /* an .npz whose members are taken by name, or NULL */
	/*
	 * 0 or 1: which of the samples given to `input` to take. A dynamic dimension that none
	 * decides gets a size that the model accepts: in sample 1 another one, if there is another,
	 * and then where it can one that no other dimension has.
	 */
	int sample;
	uint64_t seed;
	const struct feed *first; /* for sample 1: the one to differ from. May be NULL */
};

/* Has a slot for each input of the model; its data is None. */
struct feed *feed_blank(const struct graph *graph, uint64_t seed);
/* Refuses data of the wrong shape or type, naming the input. */
struct feed *feed_new(struct graph *graph, struct shapes *shapes, struct feed_request request,
		      GError **err);

/* The type of a member of a sequence or a map, even one past those that it lists. Never NULL. */
const struct type *input_member_type(const struct type *type, uint32_t index);
/* A tuple has just the members that it lists, and a list any number. */
bool input_type_is_tuple(const struct type *type);
