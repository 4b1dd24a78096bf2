/* Verifies that a pass has left the model no worse than it found it. */
#pragma once

#include "passes/rewriter.h"

typedef struct guard Guard;

/* Notes what is wrong already, and tells the rewriter which nodes to leave alone. */
struct guard *guard_new(struct rewriter *rw);
void guard_free(struct guard *guard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guard, guard_free)

/* Fails the rewriter if something is newly wrong. */
void guard_check(struct guard *guard, struct rewriter *rw, bool outputs_may_change);
