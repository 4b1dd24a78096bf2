/* nndb carries the shim's source in itself, so that it can build it wherever it is installed. */
#pragma once

struct shim_source {
	const char *path, *text;
	const char *digest; /* of a C++ file together with what it includes; NULL for a header */
};

/* Ends with a NULL path. embed_shim.cmake writes it. */
extern const struct shim_source shim_sources[];
