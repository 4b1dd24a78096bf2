/* Adding 0 turns -0 into 0. The two are equal numbers, but a division can tell them apart. */
#pragma once

#include "passes/rewriter.h"

/*
 * The ids of the values in which a zero's sign might change an output by more than a zero's sign.
 * The caller frees the set.
 */
struct bitset *values_with_telling_zeros(struct rewriter *rw);
