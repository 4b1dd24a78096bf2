/* The flags of every command that compares results. */
#pragma once

#include "passes/difference.h"
#include "repl/command.h"

/* clang-format off */
#define TOLERANCE_FLAGS \
	{ "atol", .value = { "X" }, .summary = "the absolute error that an element may have" }, \
	{ "rtol", .value = { "X" }, .summary = "the further error, as a part of its magnitude" }
/* clang-format on */

bool args_tolerance(const struct args *args, struct tolerance *tolerance, GError **err);
