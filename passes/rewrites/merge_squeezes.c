/* Two steps that add or remove axes of size 1 are often one such step, or none. */
#include "passes/rewrites/movement.h"

/* A set of the axes of whichever side has more: a Squeeze's input, or an Unsqueeze's output. */
typedef uint64_t axis_set;

static bool has_axis(axis_set set, int axis)
{
	return set >> axis & 1;
}

static bool read_axes(struct rewriter *rw, const struct node *node, axis_set *set)
{
	int rank = rw_shape(rw, node->op == OP_SQUEEZE ? node->in[0] : node->out[0]).count;
	struct ints axes;

	if (!known_list(rw, node, "axes", 1, &axes) || !axes.count)
		return false;
	*set = 0;
	for (int i = 0; i < axes.count; i++) {
		/* Half the room, so that two sets together fit. */
		if (!resolve_axis(&axes.at[i], rank) || axes.at[i] >= MAX_RANK / 2 ||
		    has_axis(*set, (int)axes.at[i]))
			return false;
		*set |= (axis_set)1 << axes.at[i];
	}
	return true;
}

/* Renumbers the axes for a tensor that also has those of `added`. */
static axis_set with_axes(axis_set set, axis_set added)
{
	axis_set result = 0;

	for (int axis = 0, old = 0; axis < MAX_RANK; axis++)
		if (!has_axis(added, axis))
			result |= (axis_set)has_axis(set, old++) << axis;
	return result;
}

/* Renumbers the axes for a tensor that lacks those of `removed`. */
static axis_set without_axes(axis_set set, axis_set removed)
{
	axis_set result = 0;

	for (int axis = 0, new = 0; axis < MAX_RANK; axis++)
		if (!has_axis(removed, axis))
			result |= (axis_set)has_axis(set, axis) << new ++;
	return result;
}

static const char *replace(struct rewriter *rw, struct node *outer, enum op op, struct value *data,
			   axis_set set)
{
	struct ints axes = { 0 };

	for (int axis = 0; axis < MAX_RANK; axis++)
		if (has_axis(set, axis))
			axes.at[axes.count++] = axis;
	rw_replace_node(rw, outer, 1, node_with_list(rw, op, data, "axes", axes.at, axes.count));
	return "one step adds or removes the same axes";
}

static const char *merge_squeezes(struct rewriter *rw, struct node *outer)
{
	const struct node *inner = rw_producer(rw, outer->in[0], OP_SQUEEZE);
	axis_set first, second;

	inner = inner ? inner : rw_producer(rw, outer->in[0], OP_UNSQUEEZE);
	if (!inner || node_is_unused(outer) || !read_axes(rw, inner, &first) ||
	    !read_axes(rw, outer, &second))
		return NULL;
	struct value *data = inner->in[0];

	if (inner->op == OP_SQUEEZE && outer->op == OP_SQUEEZE)
		return replace(rw, outer, OP_SQUEEZE, data, first | with_axes(second, first));
	if (inner->op == OP_UNSQUEEZE && outer->op == OP_UNSQUEEZE)
		return replace(rw, outer, OP_UNSQUEEZE, data, second | with_axes(first, second));
	if (first == second) {
		rw_replace(rw, outer->out[0], data);
		return "the second step undoes the first";
	}
	if (inner->op == OP_UNSQUEEZE && !(second & ~first))
		return replace(rw, outer, OP_UNSQUEEZE, data, without_axes(first, second));
	if (inner->op == OP_UNSQUEEZE && !(first & ~second))
		return replace(rw, outer, OP_SQUEEZE, data, without_axes(second, first));
	return NULL;
}

const struct pass pass_merge_squeezes = {
	.name = "merge-squeezes",
	.summary = "merge chains of Squeeze and Unsqueeze",
	.match = OPS(OP_SQUEEZE, OP_UNSQUEEZE),
	.rewrite = merge_squeezes,
};
