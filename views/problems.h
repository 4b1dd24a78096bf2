/* The answer of `check`. */
#pragma once

#include "ir/graph/problem.h"
#include "views/out.h"

void view_problems(struct out *out, const struct problems *problems);
