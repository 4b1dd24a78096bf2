/* Reads the files of nndb-profile(5). */
#pragma once

#include "passes/partition/support.h"

struct shipped_profile {
	const char *name, *text;
};

/* Those of the folder `profiles`, built in. The last has no name. */
extern const struct shipped_profile shipped_profiles[];

/* The name of a shipped profile, or else a path. */
bool profile_read(struct support *support, const char *name, GError **err);
