/* A hash of what a function computes, whatever the names and the order of its nodes. */
#pragma once

#include "ir/graph/graph.h"

/* `hashes` is zeroed scratch room, with a place for each value of the function's graph. */
uint64_t function_fingerprint(const struct function *function, uint64_t *hashes);
