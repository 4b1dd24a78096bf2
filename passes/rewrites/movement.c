#include "passes/rewrites/movement.h"

enum {
	FIRST_SLICE_INPUTS = 10,
	FIRST_LIST_INPUTS = 13,
};

bool all_are(const struct ints *list, int64_t number)
{
	for (int i = 0; i < list->count; i++)
		if (list->at[i] != number)
			return false;
	return true;
}

uint64_t axes_as_bits(const struct ints *axes, int rank)
{
	uint64_t bits = 0;

	for (int i = 0; i < axes->count; i++) {
		int64_t axis = axes->at[i];

		if (rank > MAX_RANK || axis < -rank || axis >= rank)
			return 0;
		uint64_t bit = (uint64_t)1 << (axis < 0 ? axis + rank : axis);

		if (bits & bit)
			return 0;
		bits |= bit;
	}
	return bits;
}

dim_t size_along(struct dims shape, int64_t axis)
{
	return axis >= 0 && axis < shape.count ? shape.at[axis] : DIM_UNKNOWN;
}

bool resolve_axis(int64_t *axis, int rank)
{
	if (*axis < 0 && rank > 0)
		*axis += rank;
	return *axis >= 0 && *axis < MAX_RANK && (rank < 0 || *axis < rank);
}

bool known_ints(struct rewriter *rw, const struct value *value, struct ints *list)
{
	const struct fact *fact = rw_fact(rw, value);

	if (!dtype_is_integer(fact->dtype) || !fact_is_constant(fact) ||
	    fact->n_contents > (int)G_N_ELEMENTS(list->at))
		return false;
	list->count = fact->n_contents;
	for (int i = 0; i < list->count; i++)
		list->at[i] = fact->contents[i].dim;
	return true;
}

static bool has_list(const struct node *node, const char *attr, uint32_t input)
{
	return node_attr(node, attr) || node_input(node, input);
}

bool known_list(struct rewriter *rw, const struct node *node, const char *attr, uint32_t input,
		struct ints *list)
{
	const struct attr *given = node_attr(node, attr);

	if (!given)
		return known_ints(rw, node_input(node, input), list);
	if (given->kind != ATTR_INT || given->count > G_N_ELEMENTS(list->at) ||
	    node_input(node, input))
		return false;
	list->count = (int)given->count;
	for (int i = 0; i < list->count; i++)
		list->at[i] = given->ints[i];
	return true;
}

bool optional_list(struct rewriter *rw, const struct node *node, const char *attr, uint32_t input,
		   struct ints *list)
{
	list->count = 0;
	return !has_list(node, attr, input) || known_list(rw, node, attr, input, list);
}

struct new_node node_with_list(struct rewriter *rw, enum op op, struct value *data,
			       const char *name, const int64_t *numbers, uint32_t count)
{
	struct value **inputs = arena_new(&rw->graph->arena, struct value *, 2);
	struct new_node spec = { op, { 2, inputs } };

	inputs[0] = data;
	if (graph_opset(rw->graph, DOMAIN_ONNX) >= FIRST_LIST_INPUTS) {
		inputs[1] = rw_add_ints(rw, name, numbers, count);
	} else {
		struct attr attr = rw_attr_ints(rw, name, numbers, count);

		spec.attrs =
			(struct attr_list){ 1, arena_copy(&rw->graph->arena, &attr, sizeof(attr)) };
	}
	return spec;
}

bool reshape_target(struct dims source, struct dims wanted, struct ints *target, int *open)
{
	if (!dims_known(wanted) || wanted.count > MAX_RANK)
		return false;
	target->count = wanted.count;
	*open = -1;
	for (int axis = 0; axis < wanted.count; axis++) {
		dim_t size = wanted.at[axis];

		if (dim_is_const(size) && size > 0) {
			target->at[axis] = size;
		} else if (dim_same(size, size_along(source, axis))) {
			target->at[axis] = 0;
		} else if (*open < 0) {
			target->at[axis] = -1;
			*open = axis;
		} else {
			return false;
		}
	}
	return true;
}

bool can_infer_axis(struct dims wanted, int open)
{
	for (int axis = 0; axis < wanted.count; axis++)
		if (axis != open && !dim_proves_le(1, wanted.at[axis]))
			return false;
	return true;
}

/* Adds the axis to the set. False if it is there already. */
static bool is_new_axis(uint64_t *seen, int64_t axis)
{
	uint64_t before = *seen;

	*seen |= (uint64_t)1 << axis;
	return *seen != before;
}

bool transpose_perm(struct rewriter *rw, const struct node *transpose, struct ints *perm)
{
	uint64_t seen = 0;

	if (!node_attr(transpose, "perm")) {
		perm->count = rw_shape(rw, transpose->in[0]).count;
		for (int i = 0; i < MIN(perm->count, MAX_RANK); i++)
			perm->at[i] = perm->count - 1 - i;
		return perm->count >= 0 && perm->count <= MAX_RANK;
	}
	if (!known_list(rw, transpose, "perm", 1, perm) || !perm->count || perm->count > MAX_RANK)
		return false;
	for (int i = 0; i < perm->count; i++)
		if (perm->at[i] < 0 || perm->at[i] >= perm->count ||
		    !is_new_axis(&seen, perm->at[i]))
			return false;
	return true;
}

bool perm_is_identity(const struct ints *perm)
{
	for (int i = 0; i < perm->count; i++)
		if (perm->at[i] != i)
			return false;
	return true;
}

bool slice_cuts(struct rewriter *rw, const struct node *slice, struct cuts *cuts)
{
	bool has_axes = has_list(slice, "axes", 3), has_steps = node_input(slice, 4);
	int rank = rw_shape(rw, slice->in[0]).count;
	struct ints starts, ends, axes, steps;
	uint64_t seen = 0;

	if (!known_list(rw, slice, "starts", 1, &starts) ||
	    !known_list(rw, slice, "ends", 2, &ends) || ends.count != starts.count ||
	    starts.count > MAX_RANK)
		return false;
	if (has_axes && (!known_list(rw, slice, "axes", 3, &axes) || axes.count != starts.count))
		return false;
	if (has_steps && (!known_ints(rw, slice->in[4], &steps) || steps.count != starts.count))
		return false;
	cuts->count = starts.count;
	for (int i = 0; i < cuts->count; i++) {
		struct cut *cut = &cuts->at[i];

		*cut = (struct cut){ has_axes ? axes.at[i] : i, starts.at[i], ends.at[i],
				     has_steps ? steps.at[i] : 1 };
		if (!cut->step || !resolve_axis(&cut->axis, rank) || !is_new_axis(&seen, cut->axis))
			return false;
	}
	return true;
}

bool clamp_cut(struct cut *cut, dim_t size)
{
	if (!dim_is_const(size) || size < 0 || cut->step != 1)
		return false;
	int64_t start = cut->start < 0 ? cut->start + size : cut->start;
	int64_t end = cut->end < 0 ? cut->end + size : cut->end;

	cut->start = CLAMP(start, 0, size);
	cut->end = CLAMP(end, cut->start, size);
	return true;
}

void replace_with_slice(struct rewriter *rw, struct node *old, struct value *data,
			const struct cuts *cuts)
{
	int64_t starts[MAX_RANK], ends[MAX_RANK], axes[MAX_RANK], steps[MAX_RANK];
	uint32_t count = cuts->count;
	bool has_steps = false;

	for (uint32_t i = 0; i < count; i++) {
		starts[i] = cuts->at[i].start;
		ends[i] = cuts->at[i].end;
		axes[i] = cuts->at[i].axis;
		steps[i] = cuts->at[i].step;
		has_steps |= steps[i] != 1;
	}
	if (graph_opset(rw->graph, DOMAIN_ONNX) < FIRST_SLICE_INPUTS) {
		rw_replace_node(rw, old, 1,
				(struct new_node){ OP_SLICE, VALUES(data),
						   ATTRS(rw_attr_ints(rw, "starts", starts, count),
							 rw_attr_ints(rw, "ends", ends, count),
							 rw_attr_ints(rw, "axes", axes, count)) });
		return;
	}
	struct value *inputs[5] = { data };

	inputs[1] = rw_add_ints(rw, "starts", starts, count);
	inputs[2] = rw_add_ints(rw, "ends", ends, count);
	inputs[3] = rw_add_ints(rw, "axes", axes, count);
	inputs[4] = has_steps ? rw_add_ints(rw, "steps", steps, count) : NULL;
	rw_replace_node(rw, old, 1, (struct new_node){ OP_SLICE, { 5, inputs } });
}

void replace_with_gather(struct rewriter *rw, struct node *old, struct value *data, int64_t axis,
			 int64_t index, int rank)
{
	struct value *indices = rw_add_constant(
		rw, "index",
		tensor_new(&rw->graph->arena, DTYPE_INT64, rank, &(int64_t){ 1 }, &index));

	rw_replace_node(rw, old, 1,
			(struct new_node){ OP_GATHER, VALUES(data, indices),
					   ATTRS(rw_attr_int(rw, "axis", axis)) });
}

bool concat_is_shaped_by(struct rewriter *rw, const struct node *concat, int64_t axis,
			 const struct value *operand)
{
	struct dims own = rw_shape(rw, operand), first = rw_shape(rw, concat->in[0]);
	bool has_elements = dims_known(own), agrees = dims_known(own) && own.count == first.count;

	for (int i = 0; i < own.count; i++) {
		has_elements &= dim_proves_le(1, own.at[i]);
		agrees &= i == axis || dim_same(own.at[i], size_along(first, i));
	}
	return operand == concat->in[0] || has_elements || agrees;
}

bool absorbs(struct rewriter *rw, const struct value *kept, const struct value *other)
{
	struct dims large = rw_shape(rw, kept), small = rw_shape(rw, other);

	if (!dims_known(small) || small.count > MAX(large.count, 0))
		return false;
	for (int i = 1; i <= small.count; i++) {
		dim_t size = small.at[small.count - i], against = large.at[large.count - i];

		if (size != 1 && !dim_same(size, against) && dim_lower_bound(against) <= 1)
			return false;
	}
	return true;
}
