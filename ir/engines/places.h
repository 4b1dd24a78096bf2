/* The folders in which people keep libraries, found without running anything. */
#pragma once

#include <glib.h>

struct place {
	char *folder;
	const char *origin; /* what led to it */
};

/* Of struct place, in the order of the search. None depends on the current folder. */
GArray *places_list(void);

/* The checkout in whose build folder the running program lies, or NULL. Free it. */
char *places_checkout(void);

/* Appends the paths under the folder that match a shell pattern, the highest version first. */
void places_match(const char *folder, const char *pattern, GPtrArray *paths);

/* With symbolic links resolved; NULL if there is no such file. Free it. */
char *path_resolve(const char *path);
