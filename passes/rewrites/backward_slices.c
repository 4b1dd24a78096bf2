#include "passes/rewrites/backward_slices.h"

#include "passes/rewrites/movement.h"

const char *restate_open_ends(struct rewriter *rw, struct node *slice)
{
	const struct tensor *old = node_input(slice, 4) ? rw_constant(rw, slice->in[2]) : NULL;
	struct ints ends, steps;
	bool is_open = false;
	void *data;

	if (!old || !known_ints(rw, slice->in[2], &ends) || !known_ints(rw, slice->in[4], &steps) ||
	    ends.count != steps.count)
		return NULL;
	for (int i = 0; i < ends.count; i++) {
		if (steps.at[i] < 0 && (ends.at[i] == INT32_MAX || ends.at[i] == INT64_MAX)) {
			ends.at[i] = old->dtype == DTYPE_INT32 ? INT32_MIN : INT64_MIN;
			is_open = true;
		}
	}
	const struct tensor *new =
		is_open ? rw_new_tensor(rw, old->dtype, old->rank, old->dims, &data) : NULL;

	if (!new)
		return NULL;
	for (int i = 0; i < ends.count; i++)
		dtype_store_int(new->dtype, data, i, ends.at[i]);
	rw_set_input(rw, slice, 2, rw_add_constant(rw, "ends", new));
	return "only a negative end takes a backward Slice to the start in every runtime";
}
