/* What the parts of feed_new share. */
#pragma once

#include "passes/inputs.h"
#include "passes/inputs/usage.h"

/* A tensor or a number to be fed: an input, or a member of one. */
struct leaf {
	const char *name;
	const struct type *type;
	struct usage usage;
	struct dims shape;    /* as declared, in the inputs' symbols */
	struct literal *slot; /* where it goes */

	const struct tensor *data; /* as given, or NULL */
	const char *source;        /* of that: a file's name */
	const struct type *sample; /* sizes that were given without data, or NULL */
	bool sample_is_spent;      /* it is the first, and the second is wanted */
	int64_t *sizes;            /* as chosen, where there is no data */
};

/*
 * Holds the data against the declared shapes, and chooses the `sizes` of the other leaves.
 * `leaves` is an array of struct leaf.
 */
bool leaves_size(GArray *leaves, struct shapes *shapes, const struct feed_request *request,
		 struct feed *feed, GError **err);
bool leaf_check_data(const struct leaf *leaf, GError **err);
/* `input X FILE` declares whatever the file holds, so that is held against the earlier types. */
bool leaf_check_sample(const struct leaf *leaf, GError **err);
/* Fails with a message that names the leaf and both sides; `why` may be NULL. */
bool leaf_refuse(const struct leaf *leaf, const struct type *type, const char *why, GError **err);

/* Random elements that are valid for it. */
const struct tensor *leaf_invent(const struct leaf *leaf, struct feed *feed, GError **err);
