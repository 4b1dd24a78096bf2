/* A diff for a few rows: a line for each difference, and of a changed line only what differs. */
#pragma once

#include "views/diff.h"

GString *brief_diff(const struct diff *diff);
