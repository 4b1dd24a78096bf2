/* For work that goes on after a fault, as a reader's does, and reports only the first. */
#pragma once

#include "ir/graph/error.h"

#define keep_first_error(error, ...) (*(error) ? (void)0 : error_set(error, __VA_ARGS__))
