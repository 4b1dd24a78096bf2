/* One set of inputs, handed to each state of a graph in the form that it takes them in. */
#pragma once

#include "ir/engines/feed.h"

typedef struct supply {
	const struct feed *first; /* that was added; its seed and its sizes count */
	GHashTable *by_value, *by_name;
	GPtrArray *names; /* of the inputs and of their members, in order */
	struct arena arena;
} Supply;

struct supply *supply_new(void);
void supply_free(struct supply *supply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supply, supply_free)

/* The data is borrowed. What the supply has already stays. */
void supply_add(struct supply *supply, const struct value *input, const struct literal *data);
/* The feed is borrowed, and the graph is in the state that it was made for. */
void supply_add_feed(struct supply *supply, const struct feed *feed);

/*
 * Data for the input as it is now, which may have been renamed, given another type, or taken apart
 * into members or put together from them. NULL if there is none.
 */
const struct literal *supply_find(const struct supply *supply, const struct value *input,
				  struct arena *arena);

/* With its tensors cast to the element types that `type` declares, which may be NULL. */
struct literal literal_as_type(const struct literal *data, const struct type *type,
			       struct arena *arena);
/* Whether each tensor has the sizes that its input declares or that `bind` has given. */
bool feed_has_declared_sizes(const struct feed *feed, const struct graph *graph);
/* Whether two feeds for the same inputs have the same shapes. */
bool feeds_have_same_shapes(const struct feed *a, const struct feed *b);
