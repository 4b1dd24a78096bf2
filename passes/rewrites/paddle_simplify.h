/* The rewrites of Paddle's ops. They go by an op's expansion, so they need know few ops by name. */
#pragma once

#include "passes/pass.h"

/* Each of these is a pass's `rewrite`. */
const char *paddle_eliminate_no_op(struct rewriter *rw, struct node *node);
const char *paddle_fuse_conv_batchnorm(struct rewriter *rw, struct node *norm);

/* The bytes of its results; -1 unless it reads only constants, and their sizes are known. */
int64_t paddle_constant_bytes(struct rewriter *rw, const struct node *node);
/*
 * Makes the outputs of such a node constants. False if that takes more than `room` bytes of work.
 */
bool paddle_fold(struct rewriter *rw, struct node *node, int64_t room);
