/* Merges supported vertices along edges until no two groups can merge without a cycle. */
#pragma once

#include "passes/partition/dependencies.h"

/*
 * For each vertex, the one that stands for its group; an unsupported one stands for itself. Free
 * it. NULL after Ctrl-C.
 */
uint32_t *grouping_find(const struct dependencies *dependencies, const bool *is_supported);
