/* Compiles the shim against the user's libtorch. */
#pragma once

#include "ir/engines/locate.h"

/*
 * Puts the shim at `libtorch->shim`, whole or not at all. `tell` hears of each step as it begins.
 * If the compiler fails, `complaints` gets the first lines of what it wrote; free them.
 */
bool shim_build(const struct installation *libtorch, void (*tell)(const char *step, void *data),
		void *data, char ***complaints, GError **err);
