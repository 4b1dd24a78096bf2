/*
 * Of several steps that keep the elements in order, only the last shape counts. The catch is that
 * a 0 in a Reshape's target copies a size from its input, and so depends on the step before.
 */
#include "passes/rewrites/movement.h"

enum {
	FIRST_TARGET_INPUT = 5
};

static bool moves_only_unit_axes(struct rewriter *rw, const struct node *transpose)
{
	struct dims shape = rw_shape(rw, transpose->in[0]);
	struct ints perm;
	int64_t last = -1;

	if (!transpose_perm(rw, transpose, &perm))
		return false;
	for (int i = 0; i < perm.count; i++) {
		if (size_along(shape, perm.at[i]) == 1)
			continue;
		if (perm.at[i] < last)
			return false;
		last = perm.at[i];
	}
	return true;
}

static bool gathers_only_position(struct rewriter *rw, const struct node *gather)
{
	struct dims shape = rw_shape(rw, gather->in[0]);
	int64_t axis = attr_int(node_attr(gather, "axis"), 0);
	struct ints indices;

	return resolve_axis(&axis, shape.count) && size_along(shape, axis) == 1 &&
	       known_ints(rw, gather->in[1], &indices) && indices.count == 1;
}

static bool always_keeps_order(const struct node *node)
{
	return node->op == OP_RESHAPE || node->op == OP_FLATTEN || node->op == OP_SQUEEZE ||
	       node->op == OP_UNSQUEEZE;
}

static bool keeps_order(struct rewriter *rw, const struct node *node)
{
	if (!node || !rw_is_sound(rw, node))
		return false;
	if (node->op == OP_TRANSPOSE)
		return moves_only_unit_axes(rw, node);
	return node->op == OP_GATHER ? gathers_only_position(rw, node) : always_keeps_order(node);
}

static bool is_never_zero(dim_t size)
{
	return size != DIM_UNKNOWN && (dim_lower_bound(size) > 0 || dim_upper_bound(size) < 0);
}

/* Whether the Reshape gives the same shape when it reads a tensor of shape `source` instead. */
static bool target_suits(struct rewriter *rw, const struct node *reshape, struct dims source)
{
	const struct fact *target = rw_fact(rw, node_input(reshape, 1));
	struct dims middle = rw_shape(rw, reshape->in[0]);

	if (attr_int(node_attr(reshape, "allowzero"), 0))
		return true;
	for (int i = 0; i < target->n_contents; i++)
		if (target->contents[i].divisor != 1 ||
		    (!is_never_zero(target->contents[i].dim) &&
		     !dim_same(size_along(source, i), size_along(middle, i))))
			return false;
	return target->contents;
}

/* Whether the step before can go once each of its users is merged with it. */
static bool feeds_only_reshapes(const struct value *value)
{
	int count = 0;

	for_each_use (use, value)
		if (++count > MAX_FAN || !always_keeps_order(use->node))
			return value_has_one_use(value);
	return true;
}

static const char *merge_reshapes(struct rewriter *rw, struct node *outer)
{
	const struct node *inner = outer->in[0]->producer;
	struct ints target;
	int open;

	if (node_is_unused(outer) || !keeps_order(rw, inner) || !keeps_order(rw, outer))
		return NULL;
	struct value *data = inner->in[0];
	struct dims source = rw_shape(rw, data), wanted = rw_shape(rw, outer->out[0]);

	if (dims_same(source, wanted)) {
		rw_replace(rw, outer->out[0], data);
		return "the second step restores the shape";
	}
	if (outer->op == OP_RESHAPE && target_suits(rw, outer, source)) {
		rw_set_input(rw, outer, 0, data);
		return "the Reshape does not depend on the shape before it";
	}
	if (graph_opset(rw->graph, DOMAIN_ONNX) < FIRST_TARGET_INPUT ||
	    !feeds_only_reshapes(outer->in[0]) || !reshape_target(source, wanted, &target, &open) ||
	    (open >= 0 && !can_infer_axis(wanted, open)))
		return NULL;
	struct value *shape = rw_add_ints(rw, "shape", target.at, target.count);

	rw_replace_node(rw, outer, 1, (struct new_node){ OP_RESHAPE, VALUES(data, shape) });
	return "one Reshape gives the same shape";
}

const struct pass pass_merge_reshapes = {
	.name = "merge-reshapes",
	.summary = "merge chains of steps that change only the shape",
	.match = OPS(OP_RESHAPE, OP_FLATTEN, OP_SQUEEZE, OP_UNSQUEEZE, OP_TRANSPOSE, OP_GATHER),
	.rewrite = merge_reshapes,
};
