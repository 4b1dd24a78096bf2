/* Bounds on what a file may ask of us, well above real models. docs/limits.md lists them. */
#pragma once

#include <stdint.h>

enum {
	MAX_RANK = 64,
	/* Blocks within blocks, calls within calls, types within types. */
	MAX_NESTING = 64,
	MAX_SCOPE_DEPTH = 64,
};

/* Leaves room to count a tensor's bytes in 64 bits. */
#define MAX_ELEMENTS ((int64_t)1 << 56)
