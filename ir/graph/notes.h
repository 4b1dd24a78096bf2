/* What a file says of an object beyond its meaning. It is kept so that a save loses nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Bytes that may hold NULs. One more NUL follows them. */
struct blob {
	const char *data;
	size_t size;
};

struct property {
	const char *key, *value;
	size_t value_size; /* if the value holds NULs; otherwise 0 will do */
	const struct notes *notes;
};

struct notes {
	struct blob doc; /* with no data if there is none */
	const struct property *properties;
	size_t n_properties;
	struct blob unknown; /* fields we do not interpret, as the format encodes them */
	uint32_t omitted;    /* a bit for each field that a save would write and the file did not */
};

/* NULL when there are no notes or no such property. */
const char *notes_property(const struct notes *notes, const char *key);
