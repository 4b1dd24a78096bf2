/* The sets of regions that aliases.c merges. Merging two containers merges their members too. */
#pragma once

#include "ir/graph/aliases.h"

struct region {
	region_t parent; /* itself for the one that stands for its set */
	enum write write;
	bool is_outside;
	bool by_place; /* `members` has one entry, which may be NO_REGION, for each place */
	bool is_read;  /* a member was taken out, so those that are not `by_place` must be merged */
	GArray *members; /* region_t; may be NULL */
};

struct region_table {
	GArray *all;     /* struct region */
	GArray *pending; /* pairs of region_t that are yet to be merged */
};

void region_table_init(struct region_table *table);
void region_table_clear(struct region_table *table);

region_t region_new(struct region_table *table);
region_t region_find(const struct region_table *table, region_t region);
/* Of the region's set. Valid until the next region is made. */
struct region *region_get(const struct region_table *table, region_t region);

/* These pass over NO_REGION. */

void region_merge(struct region_table *table, region_t a, region_t b);
/* Gives a new container its next member. */
void region_pack(struct region_table *table, region_t container, region_t member);
/* Puts a member at any place. Without one, it says that the members may change places. */
void region_put(struct region_table *table, region_t container, region_t member);
/* The member at a place, which is negative if it is not known. */
region_t region_take(struct region_table *table, region_t container, int64_t place);
