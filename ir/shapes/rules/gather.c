/* Ops that read or write the elements that indices point at. */
#include "ir/shapes/rules/contents.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/operands.h"

/* The place along an axis that an index means; negative unless both are numbers. */
static int64_t place_of(struct element index, dim_t size)
{
	if (index.divisor != 1 || !dim_is_const(index.dim) || size < 0)
		return -1;
	return index.dim < 0 ? index.dim + size : index.dim;
}

bool demand_indices_fit(struct infer *cx, const struct fact *indices, dim_t size)
{
	if (!tells_elements(indices) || !contents_exist(cx, indices->shape))
		return true;
	return operand_demand_in_range(cx, contents_extremes(cx, indices), size);
}

static void gather_contents(struct infer *cx, const struct fact *data, const struct fact *indices,
			    int axis, struct fact *out)
{
	struct element *contents = contents_add(cx, out);

	if (!contents)
		return;

	int inner = contents_count(dims_slice(data->shape, axis + 1, data->shape.count));
	int size = data->shape.at[axis];

	for (int i = 0; i < out->n_contents; i++) {
		int row = i / inner / indices->n_contents;
		int64_t place = place_of(indices->contents[i / inner % indices->n_contents], size);

		if (place >= 0 && place < size)
			contents[i] = data->contents[(row * size + place) * inner + i % inner];
	}
}

bool gather_fact(struct infer *cx, const struct fact *data, const struct fact *indices, int axis,
		 struct fact *out)
{
	struct dims head = infer_join_dims(cx, dims_slice(data->shape, 0, axis), indices->shape);
	struct dims tail = dims_slice(data->shape, axis + 1, data->shape.count);

	*out = fact_tensor(data->dtype, infer_join_dims(cx, head, tail));
	if (!demand_indices_fit(cx, indices, data->shape.at[axis]))
		return false;
	if (data->n_contents && indices->n_contents)
		gather_contents(cx, data, indices, axis, out);
	return true;
}

bool infer_gather(struct infer *cx)
{
	const struct fact *data = infer_input(cx, 0);
	struct fact out = fact_tensor(data->dtype, DIMS_UNKNOWN);
	int64_t axis = infer_attr_int(cx, "axis", 0);

	if (!operand_check_indices(cx, 1, "the indices"))
		return false;
	if (!dims_known(data->shape))
		return infer_output(cx, 0, &out);
	return infer_axis(cx, &axis, data->shape.count) &&
	       gather_fact(cx, data, infer_input(cx, 1), axis, &out) &&
	       contents_output(cx, 0, &out);
}

/* For GatherElements and ScatterElements, whose indices have an entry for each element moved. */
static bool check_element_indices(struct infer *cx, int64_t *axis)
{
	struct dims data = infer_input_shape(cx, 0), indices = infer_input_shape(cx, 1);

	*axis = infer_attr_int(cx, "axis", 0);
	if (!operand_check_indices(cx, 1, "the indices"))
		return false;
	if (!dims_known(data) || !dims_known(indices))
		return true;
	if (data.count != indices.count)
		return infer_fail(cx, "the ranks of the data and the indices differ: %d and %d",
				  data.count, indices.count);
	if (!infer_axis(cx, axis, data.count))
		return false;
	for (int other = 0; other < data.count; other++)
		if (other != *axis &&
		    !infer_demand_at_most(cx, indices.at[other], data.at[other],
					  "the sizes of the indices and of the data"))
			return false;
	return demand_indices_fit(cx, infer_input(cx, 1), data.at[*axis]);
}

/* The position in the data that the index at this position points at, or -1. */
static int element_target(const struct fact *data, const struct fact *indices, int axis,
			  int position)
{
	int64_t index[MAX_RANK];

	contents_index(indices->shape, position, index);
	index[axis] = place_of(indices->contents[position], data->shape.at[axis]);
	return contents_position(data->shape, index);
}

bool infer_gather_elements(struct infer *cx)
{
	const struct fact *data = infer_input(cx, 0), *indices = infer_input(cx, 1);
	struct fact out = fact_tensor(data->dtype, indices->shape);
	int64_t axis;

	if (!check_element_indices(cx, &axis))
		return false;

	struct element *contents =
		data->n_contents && indices->n_contents ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++) {
		int source = element_target(data, indices, axis, i);

		contents[i] = source < 0 ? ELEMENT_UNKNOWN : data->contents[source];
	}
	return contents_output(cx, 0, &out);
}

/*
 * For GatherND and ScatterND, whose indices end in tuples that each pick a block of the data. Gives
 * the shape of all the blocks together, if it can be known.
 */
static bool check_tuples(struct infer *cx, int64_t batch, struct dims *blocks)
{
	const struct fact *indices = infer_input(cx, 1);
	struct dims data = infer_input_shape(cx, 0), tuples = indices->shape;

	*blocks = DIMS_UNKNOWN;
	if (!operand_check_indices(cx, 1, "the indices") || !infer_check_rank(cx, 1, 1, MAX_RANK))
		return false;
	if (!dims_known(data) || !dims_known(tuples))
		return true;
	if (batch < 0 || batch >= tuples.count || batch > data.count)
		return infer_fail(cx, "batch_dims is %" PRId64 ", but the ranks are %d and %d",
				  batch, data.count, tuples.count);

	dim_t depth = tuples.at[tuples.count - 1];

	if (!dim_is_const(depth))
		return infer_lose(cx, "the last size of the indices is not a known number");
	if (depth > data.count - batch)
		return infer_fail(cx,
				  "each index has %" PRId64 " entries, but there are %" PRId64
				  " axes to index",
				  depth, data.count - batch);
	*blocks = infer_join_dims(cx, dims_slice(tuples, 0, tuples.count - 1),
				  dims_slice(data, batch + depth, data.count));
	if (!indices->n_contents || !contents_exist(cx, *blocks))
		return true;
	for (int i = 0; i < indices->n_contents; i++) {
		dim_t index = indices->contents[i].dim;

		if (!operand_demand_in_range(cx, (struct extremes){ index, index },
					     data.at[batch + i % depth]))
			return false;
	}
	return true;
}

/* The position in the data of the element at this position among the blocks, or -1. */
static int tuple_target(const struct fact *data, const struct fact *indices, int batch,
			struct dims blocks, int position)
{
	int64_t within[MAX_RANK], index[MAX_RANK];
	int last = indices->shape.count - 1, depth = indices->shape.at[last];

	contents_index(blocks, position, within);
	for (int axis = 0; axis < data->shape.count; axis++)
		if (axis < batch || axis >= batch + depth)
			index[axis] = within[axis < batch ? axis : last + axis - batch - depth];
	for (int entry = 0; entry < depth; entry++) {
		within[last] = entry;
		index[batch + entry] =
			place_of(contents_at(indices, within), data->shape.at[batch + entry]);
	}
	return contents_position(data->shape, index);
}

bool infer_gather_nd(struct infer *cx)
{
	const struct fact *data = infer_input(cx, 0), *indices = infer_input(cx, 1);
	struct fact out = fact_tensor(data->dtype, DIMS_UNKNOWN);
	int64_t batch = infer_attr_int(cx, "batch_dims", 0);

	if (!check_tuples(cx, batch, &out.shape))
		return false;

	struct element *contents =
		data->n_contents && indices->n_contents ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++) {
		int source = tuple_target(data, indices, batch, out.shape, i);

		contents[i] = source < 0 ? ELEMENT_UNKNOWN : data->contents[source];
	}
	return contents_output(cx, 0, &out);
}

static bool demand_updates_shape(struct infer *cx, struct dims expected)
{
	struct dims updates = infer_input_shape(cx, 2);

	if (!dims_known(updates) || !dims_known(expected))
		return true;
	if (updates.count != expected.count)
		return infer_fail(cx, "the updates have shape %s, but the indices call for %s",
				  infer_dims_text(cx, updates), infer_dims_text(cx, expected));
	for (int axis = 0; axis < updates.count; axis++)
		if (!infer_demand_equal(cx, updates.at[axis], expected.at[axis],
					"the size of the updates and what the indices call for"))
			return false;
	return true;
}

/* The op that merges an update with what is there; OP_IDENTITY if it takes its place. */
static enum op reduction_op(const struct infer *cx)
{
	static const struct {
		const char *name;
		enum op op;
	} reductions[] = {
		{ "none", OP_IDENTITY }, { "add", OP_ADD }, { "mul", OP_MUL },
		{ "min", OP_MIN },       { "max", OP_MAX },
	};
	const char *name = infer_attr_string(cx, "reduction", "none");

	for (size_t i = 0; i < G_N_ELEMENTS(reductions); i++)
		if (!strcmp(name, reductions[i].name))
			return reductions[i].op;
	return OP_UNKNOWN;
}

/* States the data with an update written to each of `targets`, which may be NULL. */
static bool output_scattered(struct infer *cx, const int *targets, int count)
{
	const struct fact *data = infer_input(cx, 0), *updates = infer_input(cx, 2);
	struct fact out = fact_tensor(DTYPE_UNKNOWN, data->shape);
	bool written[MAX_INT_CONTENTS] = { false };

	if (!infer_common_dtype(cx, INPUT(0) | INPUT(2), &out.dtype))
		return false;

	struct element *contents = targets ? contents_add(cx, &out) : NULL;

	if (!contents)
		return infer_output(cx, 0, &out);

	enum op op = reduction_op(cx);

	memcpy(contents, data->contents, out.n_contents * sizeof *contents);
	for (int i = 0; i < count; i++) {
		struct element update =
			i < updates->n_contents ? updates->contents[i] : ELEMENT_UNKNOWN;
		int target = targets[i];

		if (target < 0)
			return infer_output_tensor(cx, 0, out.dtype, out.shape);
		/* Updates of one place come in no fixed order. */
		if (written[target] && (op == OP_IDENTITY || dtype_is_float(out.dtype)))
			update = ELEMENT_UNKNOWN;
		contents[target] = op == OP_IDENTITY ? update
						     : element_binary(cx, op, out.dtype,
								      contents[target], update);
		written[target] = true;
	}
	return contents_output(cx, 0, &out);
}

bool infer_scatter_elements(struct infer *cx)
{
	const struct fact *data = infer_input(cx, 0), *indices = infer_input(cx, 1);
	int targets[MAX_INT_CONTENTS], count = data->n_contents ? indices->n_contents : 0;
	int64_t axis;

	if (!check_element_indices(cx, &axis) || !demand_updates_shape(cx, indices->shape))
		return false;
	for (int i = 0; i < count; i++)
		targets[i] = element_target(data, indices, axis, i);
	return output_scattered(cx, count ? targets : NULL, count);
}

bool infer_scatter_nd(struct infer *cx)
{
	const struct fact *data = infer_input(cx, 0), *indices = infer_input(cx, 1);
	int targets[MAX_INT_CONTENTS];
	struct dims blocks;

	if (!check_tuples(cx, 0, &blocks) || !demand_updates_shape(cx, blocks))
		return false;

	bool known = data->n_contents && indices->n_contents && blocks.count <= MAX_RANK;
	int count = known ? contents_count(blocks) : 0;

	for (int i = 0; i < count; i++)
		targets[i] = tuple_target(data, indices, 0, blocks, i);
	return output_scattered(cx, count > 0 ? targets : NULL, count);
}

bool infer_tensor_scatter(struct infer *cx)
{
	struct dims cache = infer_input_shape(cx, 0), update = infer_input_shape(cx, 1);
	int64_t axis = infer_attr_int(cx, "axis", -2);
	enum dtype dtype;

	if (!infer_common_dtype(cx, INPUT(0) | INPUT(1), &dtype))
		return false;
	if (!dims_known(cache) || !dims_known(update))
		return infer_output_tensor(cx, 0, dtype, cache);
	if (cache.count != update.count)
		return infer_fail(cx, "the ranks of the cache and the update differ: %d and %d",
				  cache.count, update.count);
	if (!infer_axis(cx, &axis, cache.count))
		return false;
	for (int other = 0; other < cache.count; other++)
		if (other != axis &&
		    !infer_demand_equal(cx, update.at[other], cache.at[other],
					"the sizes of the update and of the cache"))
			return false;
	return infer_demand_at_most(cx, update.at[axis], cache.at[axis],
				    "the lengths of the update and of the cache") &&
	       infer_output_tensor(cx, 0, dtype, cache);
}
