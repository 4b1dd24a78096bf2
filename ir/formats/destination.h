/* Where a saved model goes, and which names beside it its weights may take. */
#pragma once

#include "ir/formats/draft.h"
#include "ir/graph/graph.h"

typedef struct destination {
	char *model;     /* with symbolic links followed */
	char *folder;    /* of the path as given, which is where readers look for weights */
	char *name;      /* the rest of that path */
	char *stem;      /* that the names of data files start with */
	bool leads_away; /* a link puts the model itself in another folder */

	const struct graph *source;
	/* Names in the folder that the model now there, and its neighbours, refer to. */
	GHashTable *own, *others;
	struct draft *companion; /* see struct save_options */
} Destination;

/* Clear it even after a failure. */
bool destination_init(struct destination *to, const char *path, const struct graph *source,
		      GError **err);
void destination_clear(struct destination *to);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Destination, destination_clear)

/* Free what these give. */
char *destination_path(const struct destination *to, const char *name);
/*
 * The first of STEM.data, STEM.1.data ... that is not among the `reserved` locations and is free
 * or, with `may_replace`, serves only the model that is about to be replaced.
 */
char *destination_data_name(struct destination *to, GHashTable *reserved, bool may_replace);
/* Whether the model that is about to be replaced refers to a name that we have given. */
bool destination_uses(const struct destination *to, const char *name);

/* Places the finished drafts, of which the last is the model, and the companion: all or none. */
bool destination_place(const struct destination *to, struct draft *const *drafts, guint count,
		       GError **err);

/* Whether both paths lead to one file. */
bool same_file(const char *a, const char *b);
