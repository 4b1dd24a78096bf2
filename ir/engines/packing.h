/* Literals as bytes, for the way between nndb and a worker. Both ends are of one build. */
#pragma once

#include "ir/graph/literals.h"

#include <stdio.h>

/* Fails only if a tensor cannot be read. An error of the stream stays in the stream. */
bool literal_pack(FILE *stream, const struct literal *literal, GError **err);
/*
 * NULL if the stream ends early. The `file` of a tensor that lies in one describes the sender's:
 * its `fd` is a descriptor of that process.
 */
const struct literal *literal_unpack(FILE *stream, struct arena *arena);

GBytes *literal_to_bytes(const struct literal *literal, GError **err);
const struct literal *literal_from_bytes(const void *data, size_t size, struct arena *arena);
