/* Bounds on what a file may ask of us, well above real models. docs/limits.md lists them. */
#pragma once

#include <stdint.h>

enum {
	MAX_RANK = 64,
	/* Blocks within blocks, calls within calls, types within types. */
	MAX_NESTING = 64,
	MAX_SCOPE_DEPTH = 64,
	/* A formula past any of these is unknown. Its size counts all terms and factors. */
	MAX_FORMULA_TERMS = 48,
	MAX_FORMULA_DEGREE = 9,
	MAX_FORMULA_DEPTH = 12,
	MAX_FORMULA_SIZE = 600,
	MAX_EXTREME_OPERANDS = 8, /* of one min or max */
	/* Integers that shape inference reads from one stored tensor. */
	MAX_LIST_LENGTH = 1 << 16,
	/* Members with shapes of their own, in all of a model's sequences together. */
	MAX_LISTED_MEMBERS = 1 << 22,

	/* The work of shape inference in blocks and calls, counted in plain nodes. */
	MAX_NODE_STEPS = 1 << 21, /* within one node of the main block */
	MAX_MODEL_STEPS = 1 << 23,
	MIN_NODE_STEPS = 1 << 8, /* what each such node adds to the model's */
	/* A loop within both of these is followed round by round. */
	MAX_UNROLLED_ROUNDS = 128,
	MAX_UNROLLED_STEPS = 1 << 14,

	/* Nodes that the calls of a model may expand to. */
	MAX_INLINED_NODES = 1 << 22,
	/* Memory for the nodes of TorchScript, whose every call has its own copy of the body. */
	MAX_EXPANDED_MEGABYTES = 512,
};

/* Leaves room to count a tensor's bytes in 64 bits. */
#define MAX_ELEMENTS ((int64_t)1 << 56)
