#pragma once

#include "ir/expansion/expander.h"

/* A ProgramDesc slices tensors and arrays of them with the same op. */
void expand_array_slice(struct expander *ex);
