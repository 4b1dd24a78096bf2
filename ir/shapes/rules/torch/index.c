/* Ops that read or write the elements that indices point at. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/torch/tensors.h"

/* x[a, :, b]: the indices broadcast to one block of axes, which takes the place of theirs. */
struct indexing {
	struct dims block;
	axis_set axes;
	int next;
	const struct fact *only; /* the index, if there is just one and it holds integers */
	bool is_unknown;
};

static bool is_mask(const struct fact *index)
{
	return index->dtype == DTYPE_BOOL || index->dtype == DTYPE_UINT8;
}

static dim_t count_chosen(struct infer *cx, const struct fact *mask)
{
	dim_t count = nonzero_count(cx, mask);

	return count == DIM_UNKNOWN ? infer_data_size(cx, 0, dims_product(mask->shape)) : count;
}

static bool add_index(struct infer *cx, struct dims data, const struct fact *index,
		      struct indexing *indexing)
{
	int taken = is_mask(index) ? index->shape.count : 1;
	struct dims shape = index->shape;

	/* One of unknown type may be a mask. */
	if (taken < 1 || (!index->dtype && shape.count != 1)) {
		indexing->is_unknown = true;
		return true;
	}
	if (indexing->next + taken > data.count)
		return infer_fail(cx, "there are too many indices for rank %d", data.count);
	for (int i = 0; i < taken; i++) {
		dim_t size = data.at[indexing->next + i];

		if (is_mask(index) ? !infer_demand_equal(cx, shape.at[i], size,
							 "the sizes of the mask and of the data")
				   : !demand_indices_fit(cx, index, size))
			return false;
	}
	if (is_mask(index) || !index->dtype)
		shape = infer_join_dims(
			cx, DIMS_SCALAR,
			DIMS(index->dtype ? count_chosen(cx, index) : infer_size_from(cx, -1)));
	indexing->only = !indexing->axes && index->dtype && !is_mask(index) ? index : NULL;
	while (taken--)
		indexing->axes |= (axis_set)1 << indexing->next++;
	return infer_broadcast(cx, indexing->block, shape, &indexing->block);
}

static bool read_indexing(struct infer *cx, struct dims data, struct indexing *indexing)
{
	struct facts indices = argument_members(cx, argument_at(cx, 1, "indices"));

	*indexing = (struct indexing){ DIMS_SCALAR,
				       .is_unknown = indices.count < 0 || !dims_known(data) };
	for (int i = 0; i < indices.count && !indexing->is_unknown; i++) {
		const struct fact *index = indices.at[i];

		if (index->kind == TYPE_OPTIONAL && index->length == 0)
			indexing->next++;
		else if (!add_index(cx, data,
				    as_tensor(index->kind == TYPE_OPTIONAL && index->length == 1
						      ? index->member
						      : index),
				    indexing))
			return false;
	}
	indexing->is_unknown |= !indexing->axes;
	return true;
}

/* If other axes lie between the indexed ones, the block comes first. */
static struct dims indexed_shape(struct infer *cx, struct dims data,
				 const struct indexing *indexing)
{
	if (indexing->is_unknown)
		return DIMS_UNKNOWN;

	int first = __builtin_ctzll(indexing->axes);
	axis_set run = indexing->axes >> first;
	int before = run & (run + 1) ? 0 : first;
	struct dims rest = reduced_shape(cx, data, indexing->axes, false);

	return infer_join_dims(cx,
			       infer_join_dims(cx, dims_slice(rest, 0, before), indexing->block),
			       dims_slice(rest, before, rest.count));
}

bool infer_torch_index(struct infer *cx)
{
	if (torch_works_on_python_values(cx) || torch_overload_is(cx, "list_Tensor"))
		return infer_torch_python_op(cx);

	const struct fact *data = tensor_at(cx, 0, "self");
	struct indexing indexing;
	struct fact out;

	if (!read_indexing(cx, data->shape, &indexing))
		return false;
	if (indexing.is_unknown)
		return output_without_rank(cx, data);
	if (!indexing.only)
		return infer_output_tensor(cx, 0, data->dtype,
					   indexed_shape(cx, data->shape, &indexing));
	return gather_fact(cx, data, indexing.only, __builtin_ctzll(indexing.axes), &out) &&
	       output_fact(cx, out);
}

bool infer_torch_index_put(struct infer *cx)
{
	const struct fact *data = tensor_at(cx, 0, "self");
	struct indexing indexing;

	return read_indexing(cx, data->shape, &indexing) && output_like(cx, 0, data);
}

bool infer_torch_index_select(struct infer *cx)
{
	const struct fact *data = tensor_at(cx, 0, "self"), *given = tensor_at(cx, 2, "index");
	struct dims flat = DIMS(dims_product(given->shape));
	struct fact index = contents_reshaped(cx, given, flat), out;
	dim_t axis = int_at(cx, 1, "dim", DIM_UNKNOWN);

	if (!can_place(data->shape, axis) || !data->shape.count)
		return output_without_axes(cx, data, 0);
	return demand_rank(cx, given, 0, 1, "the index") &&
	       infer_axis(cx, &axis, data->shape.count) &&
	       gather_fact(cx, data, &index, axis, &out) && output_fact(cx, out);
}

bool infer_torch_gather(struct infer *cx)
{
	const struct fact *data = tensor_at(cx, 0, "self"), *index = tensor_at(cx, 2, "index");
	dim_t axis = int_at(cx, 1, "dim", DIM_UNKNOWN);
	int rank = data->shape.count;

	/* Nothing is checked for an empty index. */
	if (can_place(data->shape, axis) && rank > 1 && contents_exist(cx, index->shape)) {
		if (!demand_rank(cx, index, rank, rank, "the index") ||
		    !infer_axis(cx, &axis, rank) ||
		    !demand_indices_fit(cx, index, data->shape.at[axis]))
			return false;
		for (int other = 0; other < rank; other++)
			if (other != axis &&
			    !infer_demand_at_most(cx, index->shape.at[other], data->shape.at[other],
						  "the sizes of the indices and of the data"))
				return false;
	}
	return infer_output_tensor(cx, 0, data->dtype, index->shape);
}

bool infer_torch_take(struct infer *cx)
{
	return infer_output_tensor(cx, 0, tensor_at(cx, 0, "self")->dtype,
				   tensor_at(cx, 1, "index")->shape);
}

bool infer_torch_take_along_dim(struct infer *cx)
{
	const struct fact *data = tensor_at(cx, 0, "self"), *index = tensor_at(cx, 1, "indices");
	struct argument given = argument_at(cx, 2, "dim");
	dim_t axis = argument_int(given, DIM_UNKNOWN);
	int rank = data->shape.count;
	struct dims shape;

	if (argument_is_none(given))
		return infer_output_tensor(cx, 0, data->dtype, DIMS(dims_product(index->shape)));
	if (!can_place(data->shape, axis))
		return output_without_rank(cx, data);
	return demand_rank(cx, index, rank, rank, "the indices") && infer_axis(cx, &axis, rank) &&
	       infer_broadcast(cx, shape_with_size(cx, data->shape, axis, 1), index->shape,
			       &shape) &&
	       infer_output_tensor(cx, 0, data->dtype, shape);
}

bool infer_torch_embedding(struct infer *cx)
{
	const struct fact *weight = tensor_at(cx, 0, "weight");
	struct fact table = fact_tensor(
		weight->dtype, dims_known(weight->shape) ? weight->shape : shape_of_rank(cx, 2));
	const struct fact *indices = tensor_at(cx, 1, "indices");
	struct fact out;

	if (indices->dtype && indices->dtype != DTYPE_INT64 && indices->dtype != DTYPE_INT32)
		return infer_fail(cx, "the indices must be int32 or int64, not %s",
				  dtype_name(indices->dtype));
	return demand_rank(cx, weight, 2, 2, "the weight") &&
	       gather_fact(cx, &table, indices, 0, &out) && output_fact(cx, out);
}

/* The other results are for the backward pass, and differ between devices. */
bool infer_torch_embedding_bag(struct infer *cx)
{
	const struct fact *weight = tensor_at(cx, 0, "weight");
	dim_t bags = dim_sub(layer_dim(tensor_at(cx, 2, "offsets")->shape, 0),
			     bool_at(cx, 7, "include_last_offset", false));

	return infer_output_tensor(cx, 0, weight->dtype, DIMS(bags, layer_dim(weight->shape, 1)));
}

bool infer_torch_one_hot(struct infer *cx)
{
	dim_t classes = int_at(cx, 1, "num_classes", -1);

	if (classes == -1)
		classes = infer_data_size(cx, 1, DIM_UNKNOWN);
	else if (!infer_proves_le(cx, 0, classes))
		classes = argument_size_from(cx, argument_at(cx, 1, "num_classes"));
	return infer_output_tensor(
		cx, 0, DTYPE_INT64,
		infer_join_dims(cx, tensor_at(cx, 0, "self")->shape, DIMS(classes)));
}

/* Ops that pick elements by their values. */

bool infer_torch_masked_select(struct infer *cx)
{
	const struct fact *data = tensor_at(cx, 0, "self");
	struct dims shape;

	return infer_broadcast(cx, data->shape, tensor_at(cx, 1, "mask")->shape, &shape) &&
	       infer_output_tensor(cx, 0, data->dtype,
				   DIMS(infer_data_size(cx, 0, dims_product(shape))));
}

bool infer_torch_nonzero(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self|condition");
	dim_t count = count_chosen(cx, in),
	      rank = dims_known(in->shape) ? in->shape.count : DIM_UNKNOWN;

	if (torch_op(cx) == OP_ATEN_NONZERO)
		return infer_output_tensor(cx, 0, DTYPE_INT64, DIMS(count, rank));
	return output_uniform_list(cx, fact_tensor(DTYPE_INT64, DIMS(count)), dim_max(rank, 1));
}

/* A result that is not asked for has no set shape. */
static bool output_if_asked(struct infer *cx, int index, int place, const char *name,
			    struct dims shape)
{
	return infer_output_tensor(cx, index, DTYPE_INT64,
				   bool_at(cx, place, name, false) == 1 ? shape : DIMS_UNKNOWN);
}

bool infer_torch_unique(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	bool has_axis = torch_op(cx) == OP_ATEN_UNIQUE_DIM,
	     is_run = torch_op(cx) == OP_ATEN_UNIQUE_CONSECUTIVE;
	struct argument given = argument_at(cx, has_axis ? 1 : is_run ? 3 : NO_PLACE, "dim");
	struct dims flat = DIMS(dims_product(in->shape));
	struct dims shape = argument_is_none(given) ? flat : in->shape;
	dim_t axis = argument_int(given, 0);
	int flags = 2 + has_axis - is_run;

	if (!can_place(shape, axis) || !shape.count)
		return output_without_rank(cx, in);
	if (!infer_axis(cx, &axis, shape.count))
		return false;

	dim_t count = infer_data_size(cx, contents_exist(cx, shape), shape.at[axis]);

	return infer_output_tensor(cx, 0, in->dtype, shape_with_size(cx, shape, axis, count)) &&
	       output_if_asked(cx, 1, flags, "return_inverse",
			       argument_is_none(given) ? in->shape : dims_of(shape.at + axis, 1)) &&
	       output_if_asked(cx, 2, flags + 1, "return_counts", DIMS(count));
}

bool infer_torch_sort(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");

	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);
	if (torch_op(cx) == OP_ATEN_ARGSORT)
		return infer_output_tensor(cx, 0, DTYPE_INT64, in->shape);
	return output_like(cx, 0, in) && infer_output_tensor(cx, 1, DTYPE_INT64, in->shape);
}

bool infer_torch_topk(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct dims shape = shape_of_rank(cx, in->shape.count);
	dim_t axis = int_at(cx, 2, "dim", -1);

	if (can_place(shape, axis) && shape.count) {
		dim_t k = size_at(cx, 1, "k");

		if (!infer_axis(cx, &axis, shape.count) ||
		    !infer_demand_at_most(cx, k, in->shape.at[axis], "k and the size of the axis"))
			return false;
		shape = shape_with_size(cx, in->shape, axis, k);
	}
	return infer_output_tensor(cx, 0, in->dtype, shape) &&
	       infer_output_tensor(cx, 1, DTYPE_INT64, shape);
}

bool infer_torch_search(struct infer *cx)
{
	dim_t is_narrow = bool_at(cx, 2, "out_int32", false);
	enum dtype dtype = is_narrow ? DTYPE_INT32 : DTYPE_INT64;

	return infer_output_tensor(
		cx, 0, is_narrow == DIM_UNKNOWN ? DTYPE_UNKNOWN : dtype,
		tensor_at(cx, torch_op(cx) == OP_ATEN_SEARCHSORTED, "self")->shape);
}

/* With weights, the type depends on theirs and on whether there are any. */
bool infer_torch_bincount(struct infer *cx)
{
	bool counts = argument_is_none(argument_at(cx, 1, "weights"));

	return infer_output_tensor(
		cx, 0, counts ? DTYPE_INT64 : DTYPE_UNKNOWN,
		DIMS(infer_data_size(cx, MAX(int_at(cx, 2, "minlength", 0), 0), DIM_UNKNOWN)));
}
