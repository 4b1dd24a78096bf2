/* Ops that pick elements by their values. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/integer.h"

static dim_t is_nonzero(struct infer *cx, const struct fact *in, int position)
{
	return element_cast(cx, in->dtype, DTYPE_BOOL, in->contents[position]).dim;
}

dim_t nonzero_count(struct infer *cx, const struct fact *in)
{
	dim_t count = in->contents ? 0 : DIM_UNKNOWN, all = dims_product(in->shape);

	for (int i = 0; in->contents && i < in->n_contents; i++)
		count = dim_add(count, is_nonzero(cx, in, i));
	if (dim_is_const(count))
		return count;

	/* Old exporters spell a range as the places of the ones in a tensor of ones. */
	struct extremes range = contents_extremes(cx, in);

	if (all == 0 || (range.least == 0 && range.greatest == 0))
		return 0;
	if (infer_proves_le(cx, 1, range.least) || infer_proves_le(cx, range.greatest, -1))
		return all;
	return DIM_UNKNOWN;
}

bool infer_non_zero(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	int rank = in->shape.count, found = 0;
	/* ONNX Runtime takes a scalar for a vector of one element. */
	dim_t sizes[2] = { rank < 0 ? DIM_UNKNOWN : MAX(rank, 1), nonzero_count(cx, in) };

	if (sizes[1] == DIM_UNKNOWN)
		sizes[1] = infer_count_of_input(cx, dims_product(in->shape));

	struct fact out = fact_tensor(DTYPE_INT64, dims_of(sizes, 2));
	struct element *contents = in->contents ? contents_add(cx, &out) : NULL;
	int64_t index[MAX_RANK] = { 0 };

	for (int i = 0; contents && i < in->n_contents && found < sizes[1]; i++) {
		dim_t chosen = is_nonzero(cx, in, i);

		if (!dim_is_const(chosen))
			break;
		contents_index(in->shape, i, index);
		for (int axis = 0; chosen && axis < sizes[0]; axis++)
			contents[axis * sizes[1] + found] = element_of_dim(index[axis]);
		found += chosen;
	}
	if (rank == 1 && sizes[1] == in->shape.at[0])
		contents_set_extremes(cx, &out, (struct extremes){ 0, dim_sub(sizes[1], 1) });
	return contents_output(cx, 0, &out);
}

/* The shape that an op with an optional axis works on: without one, that of the flattened input. */
static bool read_optional_axis(struct infer *cx, struct dims *shape, int64_t *axis)
{
	*shape = infer_input_shape(cx, 0);
	*axis = infer_attr_int(cx, "axis", 0);
	if (!infer_attr(cx, "axis"))
		*shape = dims_of(infer_copy_dims(cx, DIMS(dims_product(*shape))), 1);
	return !dims_known(*shape) || infer_axis(cx, axis, shape->count);
}

/* How many of the first `size` entries of the condition hold. */
static dim_t count_chosen(struct infer *cx, struct dims condition, dim_t size)
{
	dim_t count = dims_known(condition) ? 0 : DIM_UNKNOWN;

	for (int i = 0; i < condition.count && dim_is_const(count); i++)
		if (condition.at[i])
			count = dim_add(count, dim_mul(condition.at[i], integer_less(cx, i, size)));
	return dim_is_const(count) ? count : infer_data_size(cx, 0, size);
}

bool infer_compress(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims condition = infer_input_ints(cx, 1), shape;
	int64_t axis;

	if (!operand_check_dtype(cx, 1, DTYPE_BOOL, "the condition") ||
	    !read_optional_axis(cx, &shape, &axis))
		return false;
	if (dims_known(shape))
		shape = shape_with_size(cx, shape, axis,
					count_chosen(cx, condition, shape.at[axis]));

	struct fact out = fact_tensor(in->dtype, shape);
	struct element *contents = in->contents && shape.count == 1 ? contents_add(cx, &out) : NULL;

	for (int i = 0, found = 0; i < MIN(condition.count, in->n_contents); i++)
		if (condition.at[i] && found < out.n_contents)
			contents[found++] = in->contents[i];
	return contents_output(cx, 0, &out);
}

bool infer_unique(struct infer *cx)
{
	struct dims shape;
	int64_t axis;

	if (!read_optional_axis(cx, &shape, &axis))
		return false;

	dim_t size = dims_known(shape) ? shape.at[axis] : DIM_UNKNOWN;
	dim_t count = size == 0 || size == 1 ? size
					     : infer_data_size(cx, contents_exist(cx, shape), size);

	return infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   shape_with_size(cx, shape, axis, count)) &&
	       infer_output_tensor(cx, 1, DTYPE_INT64, DIMS(count)) &&
	       infer_output_tensor(cx, 2, DTYPE_INT64, DIMS(size)) &&
	       infer_output_tensor(cx, 3, DTYPE_INT64, DIMS(count));
}

/* How many elements come before this one in TopK's order, where ties go by position; or unknown. */
static dim_t standing(struct infer *cx, const struct fact *in, int position, int axis)
{
	bool largest = infer_attr_int(cx, "largest", 1);
	int64_t index[MAX_RANK];
	dim_t ahead = 0;

	contents_index(in->shape, position, index);
	for (int64_t own = index[axis], other = 0; other < in->shape.at[axis]; other++) {
		enum op beats = other < own ? (largest ? OP_GREATER_OR_EQUAL : OP_LESS_OR_EQUAL)
					    : (largest ? OP_GREATER : OP_LESS);

		index[axis] = other;
		ahead = dim_add(ahead, element_binary(cx, beats, in->dtype, contents_at(in, index),
						      in->contents[position])
					       .dim);
	}
	return ahead;
}

static void top_contents(struct infer *cx, const struct fact *in, int axis, struct fact *values,
			 struct fact *places)
{
	struct element *top = contents_add(cx, values), *where = contents_add(cx, places);
	int64_t index[MAX_RANK];

	for (int i = 0; top && where && i < in->n_contents; i++) {
		contents_index(in->shape, i, index);

		int64_t place = index[axis];

		index[axis] = standing(cx, in, i, axis);

		int position = contents_position(values->shape, index);

		if (position >= 0) {
			top[position] = in->contents[i];
			where[position] = element_of_dim(place);
		}
	}
}

bool infer_top_k(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct fact values = fact_tensor(in->dtype, DIMS_UNKNOWN);
	struct fact places = fact_tensor(DTYPE_INT64, DIMS_UNKNOWN);
	dim_t k = infer_has_input(cx, 1) ? infer_input_int(cx, 1) : infer_attr_int(cx, "k", -1);
	int64_t axis = infer_attr_int(cx, "axis", -1);

	if (dim_is_const(k) && k < 0)
		return infer_fail(cx, "k is missing or negative");
	if (dims_known(in->shape)) {
		if (!infer_axis(cx, &axis, in->shape.count) ||
		    !infer_demand_at_most(cx, k, in->shape.at[axis], "k and the size of the axis"))
			return false;
		values.shape = places.shape = shape_with_size(
			cx, in->shape, axis, k == DIM_UNKNOWN ? infer_size_from(cx, 1) : k);
	}
	if (in->contents && fact_is_constant(in) && infer_attr_int(cx, "sorted", 1))
		top_contents(cx, in, axis, &values, &places);
	return contents_output(cx, 0, &values) && contents_output(cx, 1, &places);
}
