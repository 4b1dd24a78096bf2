/* What the kinds of attention share. */
#pragma once

#include "ir/shapes/rule.h"

/* Queries, keys or values, split into heads. */
struct heads {
	dim_t batch, count, length, size;
};

/*
 * Reads an input that is [batch, count, length, size], or [batch, length, count*size] with the
 * count in the named attribute. What is not known stays unknown.
 */
bool heads_read(struct infer *cx, int index, const char *count_name, struct heads *heads);
/*
 * Demands that the batch sizes agree, as must the head sizes of Q and K and the lengths of K and V.
 */
bool heads_demand_match(struct infer *cx, struct heads *query, struct heads *key,
			struct heads *value);
/* Puts the cache in input `index`, if there is one, before the keys or values. */
bool heads_prepend_past(struct infer *cx, int index, struct heads *heads);
/* States an output of rank 4. True. */
bool heads_output(struct infer *cx, int index, enum dtype dtype, const struct heads *heads);
