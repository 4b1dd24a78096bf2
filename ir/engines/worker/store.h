/* Weights and kernels, which outlast a run so that the next one need not load them again. */
#pragma once

#include "ir/engines/worker/host.h"

struct stored;

/*
 * The entries for a list of packed literals, each of which the caller then holds. Entries that
 * nobody holds make room for the new ones when `store_trim` is called.
 */
GPtrArray *store_hold(const struct literal *packed);
void store_trim(void);

/*
 * A reference to the first of a pair: the constant, and what tells it from equal ones. It is made
 * on first use, and kept for later runs if `keeps` is set.
 */
struct object *stored_object(struct stored *stored, bool keeps, GError **err);
/* The kernel for inputs of these types. */
struct engine_kernel *stored_kernel(struct stored *stored, struct engine_object *const *inputs,
				    uint32_t n_inputs, GError **err);
