/* What a file says of an object beyond its meaning. It is kept so that a save loses nothing. */
#pragma once

#include <stddef.h>

/* Bytes that may hold NULs. One more NUL follows them. */
struct blob {
	const char *data;
	size_t size;
};

struct property {
	const char *key, *value;
};

struct notes {
	const char *doc;
	const struct property *properties;
	size_t n_properties;
	struct blob unknown; /* fields we do not interpret, as the format encodes them */
};

/* NULL when there are no notes or no such property. */
const char *notes_property(const struct notes *notes, const char *key);
