#include "passes/rewrites/shape_operands.h"

#include "passes/rewrites/movement.h"
#include "passes/rewrites/size_table.h"

static const char *fix_reshape(struct rewriter *rw, struct node *node, struct dims entries)
{
	struct dims in = rw_fact(rw, node->in[0])->shape, out = rw_fact(rw, node->out[0])->shape;
	struct ints target;
	int open;

	if (out.count != entries.count || !reshape_target(in, out, &target, &open) ||
	    (open >= 0 && entries.at[open] != -1 && !can_infer_axis(out, open)))
		return NULL;
	rw_set_input(rw, node, 1, rw_add_ints(rw, "shape", target.at, target.count));
	if (attr_int(node_attr(node, "allowzero"), 0))
		rw_remove_attr(rw, node, "allowzero");
	return "0 and -1 can stand for the dynamic sizes of the target";
}

static const char *fix_expand(struct rewriter *rw, struct node *node, struct dims entries)
{
	struct dims in = rw_fact(rw, node->in[0])->shape, out = rw_fact(rw, node->out[0])->shape;
	int64_t target[MAX_RANK];

	if (!dims_known(in) || out.count != MAX(in.count, entries.count))
		return NULL;
	for (int i = 0; i < entries.count; i++) {
		int back = entries.count - i;
		dim_t size = out.at[out.count - back];

		if (back <= in.count && dim_same(size, in.at[in.count - back]))
			target[i] = 1;
		else if (dim_is_const(size))
			target[i] = size;
		else
			return NULL;
	}
	rw_set_input(rw, node, 1, rw_add_ints(rw, "shape", target, entries.count));
	return "the data has the dynamic sizes of the target already";
}

/* A number that names the same place, in a slice that runs forward; otherwise unknown. */
static dim_t fixed_position(dim_t position, dim_t size)
{
	dim_t from_end = dim_sub(position, size);

	if (dim_is_const(position))
		return position;
	if (dim_proves_le(size, position))
		return INT64_MAX;
	return dim_is_const(from_end) && dim_proves_le(0, position) ? from_end : DIM_UNKNOWN;
}

static bool fix_bounds(struct rewriter *rw, struct node *node, uint32_t input, const char *role)
{
	dim_t positions[MAX_RANK], axes[MAX_RANK], steps[MAX_RANK];
	struct dims in = rw_fact(rw, node->in[0])->shape;
	struct dims bounds = vector_entries(rw_fact(rw, node_input(node, input)), positions);
	const struct value *given_axes = node_input(node, 3), *given_steps = node_input(node, 4);

	if (!dims_known(bounds) || dims_all_const(bounds) ||
	    (given_axes && vector_entries(rw_fact(rw, given_axes), axes).count != bounds.count) ||
	    (given_steps && vector_entries(rw_fact(rw, given_steps), steps).count != bounds.count))
		return false;
	for (int i = 0; i < bounds.count; i++) {
		int64_t axis = given_axes ? axes[i] : i;

		if (dim_is_const(positions[i]))
			continue;
		if (axis < -in.count || axis >= in.count || (given_steps && steps[i] < 1))
			return false;
		positions[i] =
			fixed_position(positions[i], in.at[axis < 0 ? axis + in.count : axis]);
	}
	if (!dims_all_const(bounds))
		return false;
	rw_set_input(rw, node, input, rw_add_ints(rw, role, positions, bounds.count));
	return true;
}

const char *make_operand_constant(struct rewriter *rw, struct node *node)
{
	dim_t room[MAX_RANK];

	if (node->op == OP_SLICE) {
		bool fixed = fix_bounds(rw, node, 1, "starts");

		return fix_bounds(rw, node, 2, "ends") || fixed
			       ? "the bounds can be counted from the end"
			       : NULL;
	}
	if (node->op != OP_RESHAPE && node->op != OP_EXPAND)
		return NULL;
	struct dims entries = vector_entries(rw_fact(rw, node_input(node, 1)), room);

	/* A stored target whose file is missing has unknown entries. */
	if (!dims_known(entries) || dims_all_const(entries) || value_constant(node->in[1]))
		return NULL;
	return node->op == OP_RESHAPE ? fix_reshape(rw, node, entries)
				      : fix_expand(rw, node, entries);
}
