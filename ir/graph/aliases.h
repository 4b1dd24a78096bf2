/*
 * Which values of a PyTorch graph may share memory, and which nodes change it in place.
 *
 * Values that may be one object, or views of one tensor, lie in one region. The region of a list, a
 * tuple, a dict or an object has those of its members within it. Numbers and strings have none.
 */
#pragma once

#include "ir/graph/effects.h"

typedef struct aliases Aliases;

/* Describes the graph as it is now; linear in its size. */
struct aliases *aliases_new(const struct graph *graph);
void aliases_free(struct aliases *aliases);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aliases, aliases_free)

/*
 * Whether any node may change it, or something in it, in place, through itself or a view. True for
 * a newer value.
 */
bool aliases_is_written(const struct aliases *aliases, const struct value *value);
/* The most that any node changes of it, its members aside. WRITE_SHAPE for a newer value. */
enum write aliases_write(const struct aliases *aliases, const struct value *value);
/* See torch_assigned_paths. */
GHashTable *aliases_assigned_paths(const struct aliases *aliases);

typedef uint32_t region_t;
#define NO_REGION 0

struct regions {
	uint32_t count;
	const region_t *at;
};

/* Regions are numbered below this. */
uint32_t aliases_region_count(const struct aliases *aliases);
/* NO_REGION for a newer value too. */
region_t aliases_region(const struct aliases *aliases, const struct value *value);
/* What holds the attribute that a prim::GetAttr or prim::SetAttr names by path, or NO_REGION. */
region_t aliases_attribute(const struct aliases *aliases, const struct node *node);
enum write region_write(const struct aliases *aliases, region_t region);
/* Whether it outlasts a run: an input, a weight or a module's attribute may lie in it. */
bool region_is_outside(const struct aliases *aliases, region_t region);
/* Those that are written, among the region itself and all within it. */
struct regions region_written_parts(const struct aliases *aliases, region_t region);
/* The regions that the node itself writes. A branch that is never taken writes none. */
void aliases_for_writes(const struct aliases *aliases, const struct node *node,
			void (*visit)(region_t region, enum write write, void *data), void *data);
/* Whether it lies in a branch that constants and stored attributes rule out. */
bool aliases_never_runs(const struct aliases *aliases, const struct node *node);
